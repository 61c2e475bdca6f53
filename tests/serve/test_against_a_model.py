"""Random operation of the service, against a plain model of what must be true."""

import contextlib
import copy
import random
import time
from collections import Counter
from datetime import datetime

import pytest

from builders import quick_config
from nextstop import Recommender
from nextstop.learning import Agent
from nextstop_serve.state.exporting import back_up
from nextstop_serve.state.restoring import restore
from on_disk import on_disk
from service import service

USERS = [f"person-{n}" for n in range(8)]
VENUES, UNLABELLED = [f"cafe-{n}" for n in range(5)], ["yard", "loft"]
STEPS = {"check_in": 30, "retry": 8, "edit": 12, "erase": 10, "switch": 5, "retrain": 2, "back_up": 3, "restore": 3}
STEPS |= {"crash": 4}


def row(user_id, poi_id, time_s):
    category = "Cafe" if poi_id in VENUES else None if poi_id in UNLABELLED else "Home"
    return {"user_id": user_id, "poi_id": poi_id, "timestamp": time_s, "latitude": 46.0, "longitude": 9.0} | {
        "category": category
    }


class Operator:
    """Does one thing to the service at a time, and notes what must follow from it."""

    def __init__(self, folder, choices):
        self.folder, self.state, self.random, self.stack = folder, folder / "live", choices, contextlib.ExitStack()
        self.live, self.rulings, self.erased_s = set(), {}, {}  # visits; by place and column; by user
        self.sent, self.backups, self.runs = [], [], {}
        self.save_run(
            {(user, poi_id, 1.7e9 + n) for user in USERS[:4] for n, poi_id in enumerate(["cafe-0", f"home-{user}"])}
        )
        self.first_run = self.run = next(iter(self.runs))
        self.start()

    def start(self):
        self.client = self.stack.enter_context(service(self.first_run, self.state, learn=False, crash=True))

    def save_run(self, visits):
        model = Recommender(Agent.untrained(quick_config()))
        for visit in sorted(visits, key=lambda visit: visit[2]):
            model.check_in(**row(*visit))
        model.save(run := self.folder / f"run-{len(self.runs)}")
        self.runs[run] = set(visits)

    def visits(self):
        """A run's rows of an erased user are dropped up to five minutes past the erasure, for clocks that run fast."""
        return self.live | {each for each in self.runs[self.run] if each[2] > self.erased_s.get(each[0], 0) + 300}

    def send(self, batch):
        self.client.check_in(*(row(*visit) for visit in batch))
        self.live |= {visit for visit in batch if visit[2] > self.erased_s.get(visit[0], 0)}

    def check_in(self):
        batch = []
        for user in self.random.choices(USERS, k=self.random.randint(1, 4)):
            poi_id = self.random.choice([*VENUES, *UNLABELLED, f"home-{user}", f"home-{user}"])
            days_late = self.random.choice([0, 0, 0, self.random.randint(1, 90)])
            batch.append((user, poi_id, round(time.time() - 86_400 * days_late, 6)))
        self.sent.append(batch)
        self.send(batch)

    def retry(self):
        self.send(self.random.choice(self.sent or [[]]))

    def edit(self):
        poi_id, column = self.random.choice(VENUES), self.random.choice(["private", "closed"])
        value = self.random.random() < 0.5
        answer = self.client.put(f"/v1/places/{poi_id}", json={column: value})
        assert answer.status_code == 200 or (answer.status_code == 404 and not self.visitors(poi_id))
        if answer.is_success:
            self.rulings[poi_id, column] = value

    def erase(self):
        self.client.delete(f"/v1/users/{(user := self.random.choice(USERS))}").raise_for_status()
        self.live, self.erased_s[user] = {visit for visit in self.live if visit[0] != user}, time.time()
        assert not on_disk(self.state, user)  # nor their home, whose id holds theirs

    def switch(self):
        self.run = self.random.choice(list(self.runs))
        self.client.switch(self.run).raise_for_status()

    def retrain(self):
        """Carelessly: on all that was ever sent, by erased users too."""
        self.save_run(self.runs[self.first_run].union(*self.sent))

    def back_up(self):
        back_up(self.state, folder := self.folder / f"backup-{len(self.backups)}")
        self.backups.append((folder, self.run, set(self.live), copy.copy(self.rulings)))

    def restore(self):
        if self.backups:
            self.stack.close()
            folder, self.run, live, rulings = self.random.choice(self.backups)
            restore(folder, self.state)
            self.live = {visit for visit in live if visit[2] > self.erased_s.get(visit[0], 0)}
            self.rulings = rulings | {key: value for key, value in self.rulings.items() if "private" in key}
            self.start()

    def crash(self):
        self.stack.close()
        self.start()

    def visitors(self, poi_id):
        return {user for user, where, _ in self.visits() if where == poi_id}

    def is_public(self, poi_id):
        if (ruled := self.rulings.get((poi_id, "private"))) is not None:
            return not ruled
        days = Counter(user for user, _ in {(u, (s + 3600) // 86_400) for u, p, s in self.visits() if p == poi_id})
        needed = 3 if poi_id in VENUES else 10 if max(days.values(), default=0) >= 4 else 5  # 4: whatever the offset
        return not poi_id.startswith("home") and len(days) >= needed

    def check(self):
        for user in USERS:
            answer = self.client.get(f"/v1/users/{user}")
            shown = answer.json().get("checkins", [])
            found = {
                (user, each["poi_id"], round(datetime.fromisoformat(each["timestamp"]).timestamp(), 6))
                for each in shown
            }
            assert found == {visit for visit in self.visits() if visit[0] == user}
        for user in "stranger", self.random.choice(USERS):
            offered = set(self.client.recommended(user, k=100))
            places = {*VENUES, *UNLABELLED, *(f"home-{each}" for each in USERS)}
            is_open = {poi_id for poi_id in places if not self.rulings.get((poi_id, "closed"))}
            own = {poi_id for poi_id in is_open if user in self.visitors(poi_id)}
            public = set(filter(self.is_public, is_open))
            assert own | {each for each in public & set(VENUES) if self.visitors(each)} <= offered <= own | public


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 4))])
def test_200_random_steps_lose_no_write_and_show_no_erased_person_or_private_place(tmp_path, seed):
    choices = random.Random(seed)
    steps = choices.choices(list(STEPS), list(STEPS.values()), k=200)
    assert set(steps) == set(STEPS)
    operator = Operator(tmp_path, choices)
    with operator.stack:
        for step in steps:
            getattr(operator, step)()
            operator.check()
