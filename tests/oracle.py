"""The graph and its features in plain Python, recounted from the visits each time."""

import itertools
import math
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

from nextstop.checkins.records import Checkin
from nextstop.graph.events import Erasure

DAY = 86_400
VENUES = "Cafe", "Bar", "Gym", "Station", "Restaurant", "Park", "Museum", "Cinema", "Coffee Shop", "Grocery Store"


def local(time_s, offset_s):
    return datetime.fromtimestamp(time_s + offset_s, UTC)


def km(a, b):
    lat_a, lon_a, lat_b, lon_b = map(math.radians, (a.latitude, a.longitude, b.latitude, b.longitude))
    h = math.sin((lat_b - lat_a) / 2) ** 2 + math.cos(lat_a) * math.cos(lat_b) * math.sin((lon_b - lon_a) / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(h))


def zone(place):
    return place.zone or math.floor(math.radians(place.latitude) * 6371.0088)  # test places share one meridian


class Oracle:
    def __init__(self, window):
        self.size = window
        self.windows, self.former = defaultdict(list), defaultdict(Counter)
        self.places, self.closed = {}, set()
        self.with_regular, self.hidden = set(), set()
        self.now = 0

    def apply(self, event):
        if isinstance(event, Checkin):
            window = self.windows[event.user_id]
            if any((visit.place, visit.time_s) == (event.place, event.time_s) for visit in window):
                return
            is_older = len(window) == self.size and event.time_s <= window[0].time_s
            if is_older and self.former[event.user_id][event.place.poi_id]:
                return
            self.places[event.place.poi_id], self.now = event.place, max(self.now, event.time_s)
            if len(window) == self.size and event.time_s < window[0].time_s:
                self.former[event.user_id][event.place.poi_id] += 1
            else:
                window[:] = sorted([*window, event], key=lambda visit: visit.time_s)
            if self.is_regular(event.user_id, event.place.poi_id):
                self.with_regular.add(event.place.poi_id)
            if len(window) > self.size:
                self.former[event.user_id][window.pop(0).place.poi_id] += 1
        elif isinstance(event, Erasure):
            (user,) = event.user_ids
            theirs = self.visited(user)
            self.hidden |= {p for p in theirs if self.is_regular(user, p) and self.may_be_a_home(p)}
            del self.windows[user], self.former[user]
            for poi_id in theirs:
                if not self.visitors(poi_id) and self.is_private(poi_id):
                    del self.places[poi_id]
                    self.with_regular.discard(poi_id)
                    self.hidden.discard(poi_id)
        else:
            (self.closed.add if event.closed else self.closed.discard)(event.poi_id)

    def is_regular(self, user, poi_id):
        days = {local(v.time_s, v.utc_offset_s).date() for v in self.windows[user] if v.place.poi_id == poi_id}
        return len(days) + self.former[user][poi_id] >= 3

    def may_be_a_home(self, poi_id):
        return self.places[poi_id].category not in VENUES and self.is_private(poi_id)

    def visits(self, poi_id=None):
        return [v for window in self.windows.values() for v in window if poi_id in (None, v.place.poi_id)]

    def moves(self, start=None, end=None, user=None):
        """Everyone's between public places, and all of one user's."""
        private = set(filter(self.is_private, self.places))
        pairs = (pair for window in self.windows.values() for pair in itertools.pairwise(window))
        pairs = [(a, b) for a, b in pairs if a.user_id == user or not {a.place.poi_id, b.place.poi_id} & private]
        return [(a, b) for a, b in pairs if start in (None, a.place) and end in (None, b.place)]

    def visited(self, user):
        return {visit.place.poi_id for visit in self.windows[user]} | set(+self.former[user])

    def visitors(self, poi_id):
        return {user for user in list(self.windows) if poi_id in self.visited(user)}

    def stated_private(self, poi_id):
        return bool(self.places[poi_id].private or self.places[poi_id].category == "Home" or poi_id in self.hidden)

    def is_private(self, poi_id):
        needed = 3 if self.places[poi_id].category in VENUES else 10 if poi_id in self.with_regular else 5
        few = len(self.visitors(poi_id)) < needed and self.places[poi_id].private is None
        return few or self.stated_private(poi_id)

    def offerable(self, user):
        return {p for p in self.places if p not in self.closed and (p in self.visited(user) or not self.is_private(p))}

    def features(self, user, time_s, poi_id):
        """Every feature of one candidate, for a query in UTC that is no earlier than the user's last check-in."""
        place, window = self.places[poi_id], self.windows[user]
        return self._habit(window, time_s, place) | self._path(user, time_s, place)

    def state(self, user, time_s):
        window, now = self.windows[user], local(time_s, 0)
        last, own = window[-1].place, self._own(user, time_s)
        angle = math.tau * (now.hour + now.minute / 60) / 24
        totals = {
            name.replace("visits", "checkins").replace("near", "checkins_near"): sum(h[name] for h in own.values())
            for name in ("visits", "visits_1d", "visits_7d", "visits_30d", "visits_today", "near_hour")
        }
        return totals | {
            "gap_minutes": (time_s - window[-1].time_s) / 60,
            "places": len(own),
            "once_visited_7d": sum(h["visits_7d"] for h in own.values() if h["visits"] == 1) / totals["checkins_7d"],
            "last_place_own_visits": own[last]["visits"],
            "last_place_visits": len(self.visits(last.poi_id)),
            "last_place_people": len({visit.user_id for visit in self.visits(last.poi_id)}),
            "last_place_private": self.stated_private(last.poi_id),
            "hour_sine": 1 + math.sin(angle),
            "hour_cosine": 1 + math.cos(angle),
            "weekend": now.weekday() >= 5,
        }

    def _own(self, user, time_s):
        """The user's places, latest first."""
        return {v.place: self._habit(self.windows[user], time_s, v.place) for v in reversed(self.windows[user])}

    def _habit(self, window, time_s, place):
        now, last = local(time_s, 0), window[-1].place
        visits = [visit for visit in window if visit.place == place]
        moves = [(a, b) for a, b in itertools.pairwise(window) if b.place == place]
        after_last = [(a, b) for a, b in moves if a.place == last]
        order = list(dict.fromkeys(visit.place for visit in reversed(window)))
        dawn = (now - timedelta(hours=4)).replace(hour=4, minute=0).timestamp()

        def decayed(visit, days):
            return 0.5 ** ((time_s - visit.time_s) / DAY / days)

        def near(visit, hours=3):
            apart = (visit.time_s + visit.utc_offset_s - time_s) % DAY
            return max(0, 1 - min(apart, DAY - apart) / 3600 / hours)

        def weekday(visit):
            return local(visit.time_s, visit.utc_offset_s).weekday()

        def like(a, b, seconds):
            shorter, longer = sorted([b.time_s - a.time_s + 300, seconds + 300])
            return (shorter / longer) ** 2

        gap = time_s - window[-1].time_s
        same_kind = [visit for visit in visits if (weekday(visit) >= 5) == (now.weekday() >= 5)]
        same_day = [visit for visit in visits if weekday(visit) == now.weekday()]
        triples = zip(window, window[1:], window[2:], strict=False)
        return {
            "visits": len(visits),
            **{f"visits_{days}d": sum(decayed(visit, days) for visit in visits) for days in (1, 7, 30)},
            "visits_today": sum(visit.time_s >= dawn for visit in visits),
            "recency": DAY / (time_s - visits[-1].time_s + 60) if visits else 0,
            "recency_rank": 1 / (order.index(place) + 1) if visits else 0,
            "is_last": place == last,
            "known_days": (time_s - visits[0].time_s) / DAY if visits else 0,
            "near_hour": sum(map(near, visits)),
            "near_minute": sum(near(visit, 0.75) for visit in visits),
            "near_hour_7d": sum(near(visit) * decayed(visit, 7) for visit in visits),
            "near_hour_this_kind_of_day": sum(map(near, same_kind)),
            "near_hour_this_weekday": sum(map(near, same_day)),
            "this_kind_of_day": len(same_kind),
            "this_weekday": len(same_day),
            "after_last": len(after_last),
            "after_last_7d": sum(decayed(b, 7) for _, b in after_last),
            "after_last_near_hour": sum(near(b) for _, b in after_last),
            "after_last_like_gap": sum(like(a, b, gap) for a, b in after_last),
            "after_last_two": sum(
                (a.place, b.place, c.place) == (window[-2].place, last, place) for a, b, c in triples
            ),
            "after_last_category": sum(a.place.category == last.category is not None for a, _ in moves),
            "after_like_gap": sum(like(a, b, gap) for a, b in moves),
            "before_last": sum((a.place, b.place) == (place, last) for a, b in itertools.pairwise(window)),
            "in_outing_with_last": sum(
                any(a.place == last and b.time_s - a.time_s < 4 * 3600 for a in window[:i][-5:])
                for i, b in enumerate(window)
                if b.place == place
            ),
            "again_like_age": sum(like(a, b, time_s - visits[-1].time_s) for a, b in itertools.pairwise(visits)),
        }

    def _path(self, user, time_s, place):
        now, own, visits = local(time_s, 0), self._own(user, time_s), self.visits(place.poi_id)
        last, *recent = list(own)[:5]
        others = {other: habit for other, habit in own.items() if other != place}
        kin = [habit for other, habit in others.items() if other.category == place.category is not None]
        neighbours = [habit for other, habit in others.items() if zone(other) == zone(place)]

        def of_category(category):
            return [visit for visit in self.visits() if visit.place.category == category]

        def hour_share(visits):
            hours = Counter((local(visit.time_s, visit.utc_offset_s).hour - now.hour) % 24 for visit in visits)
            return (6 * (hours[23] + 2 * hours[0] + hours[1]) + 4) / (len(visits) + 4)

        def popularity(days):
            return sum(0.5 ** ((self.now - visit.time_s) / DAY / days) for visit in visits)

        def within(name, width):
            return sum(habit[name] / (1 + (km(other, place) / width) ** 2) ** 2 for other, habit in others.items())

        def people(start):
            return len({a.user_id for a, _ in self.moves(start, place, user)})

        def outings(start, end):
            return sum(b.time_s - a.time_s < 4 * 3600 for a, b in self.moves(start, end, user))

        weekend = (sum(local(v.time_s, v.utc_offset_s).weekday() >= 5 for v in visits) + 1) / (len(visits) + 3.5)
        crowd, lately = len({visit.user_id for visit in visits}), (popularity(7) + 0.1) / (len(visits) + 1)
        both_have_one = last.category is not None and place.category is not None
        onward = sum((a.place.category, b.place.category) == (last.category, place.category) for a, b in self.moves())
        return {
            "former_visits": self.former[user][place.poi_id],
            "appeal": (crowd + 0.5) * lately**0.5 * hour_share(visits) / (1 + 4 * km(last, place)) ** 2,
            "popularity": len(visits),
            **{f"popularity_{days}d": popularity(days) for days in (1, 7, 30)},
            "people": crowd,
            "hour_share": hour_share(visits),
            "kind_of_day_share": weekend * 3.5 if now.weekday() >= 5 else (1 - weekend) * 1.4,
            "private": self.stated_private(place.poi_id),
            "moves_from_last": len(self.moves(last, place, user)),
            "people_from_last": people(last),
            "outings_from_last": outings(last, place),
            "outings_to_last": outings(place, last),
            "people_from_recent": sum(people(start) / rank for rank, start in enumerate(recent, 1)),
            "distance_km": km(last, place),
            "nearest_own_km": min((km(other, place) for other in others), default=100),
            "own_within_300m": within("visits_30d", 0.3),
            "own_within_2km": within("visits_30d", 2),
            "own_within_2km_1d": within("visits_1d", 2),
            "own_within_2km_near_hour": within("near_hour", 2),
            "category_own": sum(habit["visits"] for habit in kin),
            "category_own_near_hour": sum(habit["near_hour"] for habit in kin),
            "category_own_today": sum(habit["visits_today"] for habit in kin),
            "category_own_after_last": sum(habit["after_last_category"] for habit in kin),
            "category_hour_share": hour_share(of_category(place.category)) if place.category else 0,
            "category_after_last": onward / (len(of_category(last.category)) + 10) if both_have_one else 0,
            "category_is_last": both_have_one and place.category == last.category,
            "zone_own": sum(habit["visits"] for habit in neighbours),
            "zone_own_near_hour": sum(habit["near_hour"] for habit in neighbours),
        }
