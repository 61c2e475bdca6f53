"""The page writes only what was meant, says what is wrong in plain words, and follows the server."""

import re

import pytest
from playwright.sync_api import expect

from browsing import check_in_button, checkins_of, choose, listed, time_field
from service import row, service

SOON = {"timeout": 15_000}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_on_a_phone_a_marker_shows_its_row_and_a_second_tap_sends_nothing(page, client):
    page.set_viewport_size({"width": 390, "height": 664})
    before = client.status()["live_checkins"]
    for index in (2, 6, 9):
        page.locator(".marker b").nth(index).tap()
        target = page.locator("#recommendations > li").nth(index)
        expect(target).to_be_in_viewport(ratio=0.95)
        box = target.locator(".check-in").bounding_box()
        assert page.evaluate(
            """index => {
                document.querySelectorAll(".marker")[index].click();
                return [...document.querySelectorAll(".check-in")].every(each => each.disabled);
            }""",
            index,
        )
        assert box["height"] >= 36
    assert client.status()["live_checkins"] == before


def test_a_check_in_can_be_undone(page, client):
    before, history, time = choose(page, "user-5"), checkins_of(client, "user-5"), time_field(page).input_value()
    check_in_button(page).click()
    button(page, "Undo").click()
    expect(page.locator("#receipt")).to_contain_text("Taken back: user-5 at")
    assert (listed(page), checkins_of(client, "user-5"), time_field(page).input_value()) == (before, history, time)


def test_a_reload_or_a_link_gives_the_same_view(page):
    choose(page, "user-6")
    button(page, "More filters").click()
    page.get_by_label("Places", exact=True).select_option("5")
    page.get_by_label("New places only").check()
    time_field(page).fill("2025-01-31T21:00")
    before, link = listed(page), page.url
    assert link.endswith("/#user=user-6&at=2025-01-31T21%3A00&new_only=true&k=5")
    page.reload()
    assert listed(page) == before
    expect(page.get_by_label("Places", exact=True)).to_be_visible()
    choose(page, "user-7")
    page.goto(link)
    expect(page.locator("#results-title")).to_contain_text("user-6")
    assert listed(page) == before


def test_it_recovers_once_the_server_is_back(page, client):
    choose(page, "user-8")
    page.route("**/v1/**", lambda route: route.abort())
    page.get_by_label("New places only").check()
    expect(page.locator("#error")).to_have_text("The server does not answer.")
    page.unroute_all()
    expect(page.get_by_role("alert")).to_have_count(0, **SOON)
    assert listed(page) == client.recommended("user-8", at=time_field(page).input_value(), new_only=True)


def test_it_follows_a_check_in_a_split_a_switch_and_an_erasure(blank, saved_run, other_run, tmp_path):
    with service(saved_run, tmp_path, learn=False) as client:
        (page := blank).goto(f"{client.base_url}/#user=user-1")
        listed(page)
        client.check_in(row(poi_id="pier", name="The Pier", latitude=45.07, longitude=9.36))
        expect(page.locator("#path span").first).to_have_text("The Pier", **SOON)
        expect(time_field(page)).to_have_value("2025-01-27T09:00")

        client.switch(other_run, share=0.25).raise_for_status()
        expect(page.locator("#arms tr").first).to_contain_text("other (challenger)", **SOON)
        expect(page.locator("#arms tr").nth(1).locator("td")).to_have_text(["75%", "25%", ""])
        client.switch(other_run).raise_for_status()
        expect(page.locator("#summary")).to_contain_text("by other", **SOON)
        expect(page.locator("#experiment")).to_be_hidden()
        assert listed(page) == client.recommended("user-1", at="2025-01-27T09:00")

        client.delete("/v1/users/user-1").raise_for_status()
        expect(page.locator("#summary")).to_contain_text("unknown user", **SOON)
        assert page.locator("#path li, path.stop").count() == 0
        page.goto("about:blank")


@pytest.mark.parametrize("way", ["Try again", "the row"])
def test_a_check_in_whose_answer_was_lost_is_stored_once(page, client, way):
    choose(page, "user-9")
    button(page, "Now").click()
    poi_id, before = listed(page)[len(way) % 2], client.status()["live_checkins"]
    in_row = page.locator(f"li[data-poi-id='{poi_id}'] .check-in")
    page.route("**/v1/checkins", lambda route: (route.fetch(), route.abort()), times=1)
    in_row.click()
    expect(page.locator("#error")).to_contain_text("may not have been recorded")
    (in_row if way == "the row" else button(page, way)).click()
    expect(page.locator("#receipt")).to_contain_text("Already recorded")
    assert client.status()["live_checkins"] == before + 1


def test_half_an_id_gets_the_matching_ids_and_a_question(page, client):
    users = client.status()["users"]
    choose(page, "user-")
    expect(button(page, "user-10")).to_be_visible()
    check_in_button(page).click()
    expect(page.locator("#error")).to_contain_text("There is no user “user-” yet")
    button(page, "user-10").click()
    expect(page.locator("#results-title")).to_have_text("Where next for user-10")
    assert client.status()["users"] == users

    choose(page, "newcomer")
    check_in_button(page).click()
    button(page, "Check in as a new user").click()
    expect(page.locator("#receipt")).to_contain_text("Recorded: newcomer")


def test_an_unknown_category_gets_those_to_choose_from(page):
    page.get_by_label("Category").fill("Bar; rest")
    expect(page.locator("#error")).to_contain_text("No public place has the category “rest”")
    button(page, "Restaurant").click()
    assert listed(page) != []
    expect(page.get_by_label("Category")).to_have_value("Bar; Restaurant")


def test_tiles_that_do_not_load_give_a_message_and_no_broken_images(page):
    page.route(re.compile("openstreetmap"), lambda route: route.abort())
    page.get_by_label("third party").click()
    expect(page.get_by_role("alert")).to_contain_text("tiles did not load")
    expect(page.locator("#map img")).to_have_count(0)


@pytest.mark.parametrize("radius", ["-1", "0", "far", "1e999"])
def test_a_bad_radius_is_explained_in_plain_words(page, radius):
    page.get_by_label("Radius").fill(radius)
    expect(page.locator("#error")).to_have_text("The radius must be a number of km above 0, such as 2 or 0.5.")


def test_a_suggestion_is_tapped_or_dismissed_and_has_similar_places(page, client):
    choose(page, "user-11")
    page.get_by_label("Suggest").check()
    first, second, *_ = listed(page)
    page.get_by_role("button", name="Similar to").first.click()
    alike = client.get(f"/v1/places/{first}/similar?k=5").json()["places"]
    expect(page.locator(".similar li")).to_contain_text([each["name"] for each in alike])
    assert page.locator("path.alike").count() == len(alike) > 0

    with page.expect_request("**/v1/feedback") as sent:
        page.locator(".tap").first.click()
    assert sent.value.post_data_json["feedback"][0]["tapped"] == [first]
    expect(page.locator(".tap").first).to_have_attribute("aria-pressed", "true")
    page.locator(".dismiss").nth(1).click()
    expect(page.locator("#receipt")).to_contain_text("user-11 dismissed")
    assert second not in listed(page)
    assert client.status()["lists_with_feedback"] == 1


def test_two_quick_taps_on_markers_leave_the_map_as_it_is(page):
    scale = page.locator(".leaflet-control-scale-line")
    before = scale.inner_text(), scale.bounding_box()["width"]
    page.locator(".marker b").first.dblclick()
    assert (scale.inner_text(), scale.bounding_box()["width"]) == before
