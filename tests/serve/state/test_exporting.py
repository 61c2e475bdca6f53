"""`export` and `backup`, while the service runs."""

import csv
import stat
import threading

import pytest

from nextstop import NextstopError, read_checkins
from nextstop_serve.state.exporting import back_up, export
from service import row, service

NEW = {"latitude": 45.1, "longitude": 9.4}


@pytest.mark.parametrize("name", ["live.csv", "live.csv.gz", "live.parquet"])
def test_an_export_reads_back_as_what_was_sent_without_the_erased(client, state, tmp_path, name):
    client.check_in(
        row("007", "=kiosk", name='@Café "A", B', category="-Bar", **NEW)
        | {"timestamp": "2025-01-27T08:00:00.25-03:30"},
        row("NA", "place-1", 1),
        row("gone", "their home", 2, category="Home", **NEW),
    )
    client.put("/v1/places/=kiosk", json={"private": True}).raise_for_status()
    client.delete("/v1/users/gone")
    out = tmp_path / name
    assert export(state, out) == 2
    known, kiosk = read_checkins(out)
    assert kiosk == (
        "007",
        ("=kiosk", 45.1, 9.4, "-Bar", '@Café "A", B', None, True, None, None, None),
        1_737_977_400.25,
        -12_600,
    )
    assert known == client.graph._model.graph.checkins_of("NA")[0]
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


def test_no_cell_of_an_export_is_a_formula(client, state, tmp_path):
    client.check_in(row("=1+1", "+x", name="@a", **NEW))
    export(state, out := tmp_path / "live.csv")
    assert not [cell for cells in csv.reader(out.read_text().splitlines()) for cell in cells if cell[:1] in set("=+@")]


def test_an_empty_export_can_be_trained_on_with_the_old_data(client, state, city, tmp_path):
    assert export(state, tmp_path / "live.csv") == 0
    assert len(read_checkins([city.table, tmp_path / "live.csv"])) == len(city)


def test_nothing_is_overwritten_or_made_by_mistake(client, state, tmp_path):
    (out := tmp_path / "live.csv").write_text("mine")
    for call, message in [
        (lambda: export(state, out), "add --force"),
        (lambda: export(state, tmp_path / "live.xlsx"), "names no format"),
        (lambda: export(tmp_path / "none", tmp_path / "new.csv"), "holds no live state"),
        (lambda: back_up(state, state), "holds a live state already"),
    ]:
        with pytest.raises(NextstopError, match=message):
            call()
    assert (out.read_text(), sorted(path.name for path in tmp_path.iterdir())) == ("mine", ["live", "live.csv"])


def test_a_backup_taken_under_writes_and_erasures_restores_all_that_was_acknowledged(
    client, saved_run, state, tmp_path
):
    def write():
        while not stopped.is_set():
            client.check_in(row(user := f"writer-{len(acknowledged)}"))
            acknowledged.append(user)
            if len(acknowledged) % 10 == 0:
                client.delete("/v1/users/nobody").raise_for_status()
                under_way.set()

    client.check_in(row("secret person"))
    client.delete("/v1/users/secret person")
    client.delete("/v1/users/user-2")
    client.put("/v1/places/place-1", json={"closed": True})
    acknowledged, stopped, under_way = [], threading.Event(), threading.Event()
    (writer := threading.Thread(target=write)).start()
    assert under_way.wait(60)
    for number in range(10):
        before = set(acknowledged)
        count = back_up(state, backup := tmp_path / f"backup-{number}")
    assert writer.is_alive()
    stopped.set()
    writer.join()

    assert b"secret person" not in (backup / "live.sqlite3").read_bytes()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (backup, *backup.iterdir())] == [0o700, 0o600]
    with service(saved_run, backup) as restored:
        known = set(restored.get("/v1/users?prefix=writer&limit=1000").json()["users"])
        assert before <= known
        assert restored.status()["live_checkins"] == count == len(known)
        assert restored.get("/v1/users/user-2").status_code == 404
        assert "place-1" not in restored.recommended("user-1", k=200)
