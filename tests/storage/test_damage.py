"""Damage to a stored model is refused, and never answered from."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from builders import FORMATS
from nextstop import NextstopError, Recommender
from service import row, service

FILES = ["manifest.json", "graph.json", "SHA256SUMS"]
FILES += [f"{name}.safetensors" for name in ("graph", "embeddings", "atlas", "representation", "policy", "words")]
FILES += "feedback.safetensors", "engagement.parquet", "given_lists.parquet"


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) * 2 // 3] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("name", FILES)
def test_one_wrong_bit_in_any_file_of_a_model_is_refused(saved_run, tmp_path, name):
    run = shutil.copytree(saved_run, tmp_path / "run")
    assert {path.name for path in (run / "model").iterdir()} == set(FILES)
    flip_a_bit(run / "model" / name)
    with pytest.raises(NextstopError, match="cannot be read"):
        Recommender.load(run)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("policy", "averaged.state.bias", np.nan),
        ("graph", "places.point", np.inf),
        ("graph", "lists.members", 10**6),
        ("graph", "lists.lengths", 10**6),
        ("graph", "lists.counts", 77),
        ("graph", "lists.keys", 2**62),
        ("graph", "visits.place", -5),
        ("atlas", "place", 10**6),
    ],
)
def test_a_model_from_before_checksums_is_refused_if_it_does_not_add_up(tmp_path, name, key, value):
    run = shutil.copytree(FORMATS / "run-2-nextstop", tmp_path / "run")
    tensors = load_file(path := run / "model" / f"{name}.safetensors")
    tensors[key].flat[0] = value
    save_file(tensors, path)
    with pytest.raises(NextstopError, match="damaged"):
        Recommender.load(run)


@pytest.mark.parametrize("name", ["graph.safetensors", "mark.json"])
def test_a_damaged_snapshot_gives_way_to_the_database(saved_run, tmp_path, name, caplog):
    with service(saved_run, tmp_path) as client:
        client.check_in(row("newcomer"))
    flip_a_bit(tmp_path / "snapshot" / "model" / name)
    with service(saved_run, tmp_path) as client:
        assert client.get("/v1/users/newcomer").is_success
    assert "The snapshot is damaged" in caplog.text


def test_a_database_that_is_damaged_while_it_is_served_refuses_writes_and_names_the_remedy(saved_run, tmp_path):
    with service(saved_run, tmp_path, crash=True) as client:
        client.check_in(*(row("busy", minute=n) for n in range(500)))
        client.graph._store._db.executescript("PRAGMA wal_checkpoint(TRUNCATE); PRAGMA shrink_memory;")
        with (tmp_path / "live.sqlite3").open("r+b") as file:
            file.seek(4096)
            file.write(b"\xff" * 8192)
        answer = client.try_check_in(row("newcomer"))
        assert (answer.status_code, "nextstop restore" in answer.json()["detail"]) == (507, True)
        assert client.recommended("busy")
