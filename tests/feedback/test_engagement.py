from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from builders import MONDAY_S, checkin, given_list
from nextstop.feedback import Engagement, Outcome
from nextstop.feedback.config import FeedbackConfig
from nextstop.feedback.engagement import EVERYTHING, PERSON, WINDOW

LISTS = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 5), st.lists(st.integers(0, 7), min_size=3, max_size=3)),
    max_size=30,
).map(
    lambda rows: [
        given_list(user, list("wxyz"[number % 2 :][:3]), outcomes, f"{user}{number}", at_s=number, expires_s=-number)
        for user, number, outcomes in rows
        if any(outcomes)
    ]
)


def counts(engagement):
    users = {name: (each.places, each.categories, each.last_shown_s) for name, each in engagement.users.items()}
    return users, engagement.places, engagement.categories


def counted(lists):
    return Engagement(FeedbackConfig(), lists)


@given(LISTS)
def test_a_place_counts_the_people_who_were_shown_it_and_who_tapped_it(lists):
    pairs = [(each.user_id, *pair) for each in lists for pair in zip(each.places, each.outcomes, strict=True)]
    shown, tapped = (Counter(place for _, place in {p[:2] for p in pairs if p[2] & bits}) for bits in (7, 2))
    places = counted(lists).places
    assert {place: (each[0] / PERSON, each[1] / PERSON) for place, each in places.items()} == {
        place: (shown[place], tapped[place]) for place in shown
    }


@given(LISTS)
def test_order_and_repeats_change_no_count(lists):
    assert counts(counted(lists)) == counts(counted([*lists[::-1], *lists]))


@given(LISTS)
def test_an_erasure_and_an_expiry_leave_the_counts_as_if_those_lists_had_never_been(lists):
    (engagement := counted(lists)).erase(["a"])
    engagement.expire(-3)
    assert counts(engagement) == counts(counted(each for each in lists if each.user_id != "a" and each.expires_s > -3))


def test_a_bot_has_one_persons_say_and_browsing_does_not_bring_back_a_dismissed_place():
    engagement = counted([given_list("bot", ["dull"], [Outcome.DISMISSED])])
    for _ in range(3 * WINDOW):
        engagement.add(given_list("bot", ["spam"], [Outcome.TAPPED]))
    assert engagement.places["spam"] == (PERSON, PERSON, 0)
    assert engagement.categories[EVERYTHING][0] == PERSON
    assert (len(engagement), engagement.dismissed("bot")) == (WINDOW + 1, ["dull"])


def test_only_a_check_in_soon_after_and_at_a_shown_place_is_earned():
    engagement = counted([given_list("ann", ["seen", "unseen"], [Outcome.SHOWN, 0], at_s=MONDAY_S + 3600)])
    misses = [("ann", "seen", 0.9), ("ann", "seen", 49.1), ("ann", "unseen", 2), ("bob", "seen", 2)]
    assert engagement.earned(checkin(*each) for each in misses) == []
    ((before, after),) = engagement.earned([checkin("ann", "seen", 48.9)])
    assert (list(before.outcomes), list(after.outcomes)) == ([1, 0], [9, 0])
