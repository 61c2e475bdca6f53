"""The life of feedback, with the real commands and two replicas."""

import subprocess
import sys

import pandas as pd
import pytest

from builders import ids
from nextstop import Recommender
from on_disk import on_disk
from real_service import kill_9, serving
from service import LUNCH_S

pytestmark = pytest.mark.long
USERS, ERASED = [f"user-{n}" for n in range(50)], "user-47"


def test_serve_suggest_report_kill_restart_retrain_split_promote_and_erase(city, saved_run, tmp_path):
    def nextstop(*arguments):
        subprocess.run([sys.executable, "-m", "nextstop_cli", *arguments], cwd=tmp_path, check=True)

    def exported():
        nextstop("export", "--state", "live", "--feedback", "--out", "feedback.csv", "--force")
        table = pd.read_csv(tmp_path / "feedback.csv").query("tapped")
        return set(table[["user_id", "list_id", "poi_id"]].itertuples(index=False, name=None))

    def browse(day):
        """Everyone is shown a list, and taps its restaurants. Return the runs that gave the lists."""
        requests = [{"user_id": user, "at": LUNCH_S + 86_400 * day, "suggest": True} for user in USERS]
        answers, rows = client.post("/v1/recommendations", json={"requests": requests}).json()["answers"], []
        for each in answers:
            assert dismissed[each["user_id"]] not in ids(each)
            liked = [place["poi_id"] for place in each["recommendations"] if place["category"] == "Restaurant"]
            rows.append({"list_id": each["list_id"], "shown": ids(each), "tapped": liked})
            taps.update((each["user_id"], each["list_id"], poi_id) for poi_id in liked)
        client.post("/v1/feedback", json={"feedback": rows}).raise_for_status()
        return {each["model_version"].partition("+")[0] for each in answers}

    city.table.to_pandas().to_parquet(tmp_path / "city.parquet")
    taps, dismissed = set(), {}
    with serving(saved_run, tmp_path, "--replicas", 2) as (server, client):
        for user in USERS:
            list_id, (dismissed[user], *_) = client.suggested(user)
            client.feedback(list_id, dismissed=[dismissed[user]]).raise_for_status()
        for day in range(6):
            browse(day)
        waiting, places = client.suggested("user-1")
        kill_9(server)

    with serving(saved_run, tmp_path) as (server, client):
        client.feedback(waiting, tapped=places[:1]).raise_for_status()
        taps.add(("user-1", waiting, places[0]))
        nextstop("train", "city.parquet", "--state", "live", "--out", "retrained")
        first = Recommender.load(tmp_path / "retrained").recommend("user-3", at=LUNCH_S + 6 * 86_400, suggest=True)
        assert [(each["category"], each["tap_chance"] > 0.5) for each in first["recommendations"][:3]] == [
            ("Restaurant", True)
        ] * 3

        before = len(taps)
        client.switch("retrained", share=0.5).raise_for_status()
        assert browse(6) == {"nextstop", "retrained"}
        client.check_in(*({"user_id": user, "poi_id": "place-1", "timestamp": LUNCH_S} for user in USERS))
        arms = pd.DataFrame(client.experiment()["arms"])
        assert arms[["users", "lists", "scored", "taps"]].sum().tolist() == [50, 50, 50, len(taps) - before]
        client.switch("retrained").raise_for_status()
        assert browse(7) == {"retrained"}
        assert exported() == taps

        assert client.delete(f"/v1/users/{ERASED}").json()["known_user"]
        nextstop("forget", "retrained", "--state", "live")
        assert exported() == {each for each in taps if each[0] != ERASED}
        assert on_disk(tmp_path / "live", ERASED) == on_disk(tmp_path / "retrained", ERASED) == []
        assert ERASED not in set(pd.read_parquet(tmp_path / "retrained" / "model" / "engagement.parquet")["user_id"])
