"""A stream's blocks and digest, and the temporary file that holds a long one."""

import pickle
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest

from nextstop.checkins import spill
from nextstop.checkins.reader import read_checkins
from nextstop.checkins.records import Place
from nextstop.checkins.stream import SCHEMA, Checkins
from nextstop.errors import NextstopError

on_linux = pytest.mark.skipif(not psutil.LINUX, reason="needs /proc and /dev/full")


def visits(count, id_chars=5):
    rows = np.arange(count)
    ids = pa.array([f"{n:0{id_chars}}" for n in range(50)])
    columns = {"user_id": ids.take(rows % 7), "poi_id": ids.take(rows % 50), "timestamp": 1_333_476_000.0 + rows}
    categories = pa.array(["Bar", None, "Café"]).take(rows % 3)
    return pa.table(columns | {"latitude": np.ones(count), "longitude": np.ones(count), "category": categories})


@pytest.fixture(scope="module")
def short():
    return read_checkins(visits(1000), places=pa.table({"poi_id": ["00001", "new"], "category": ["Bar", "Pier"]}))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The temporary folder, with every stream long enough to go there."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(spill, "IN_MEMORY_BYTES", 1)
    return tmp_path


def test_blocks_are_the_stream_from_a_position_on(short):
    blocks = list(short.blocks(300, start=50))
    assert [len(block) for block in blocks] == [300, 300, 300, 50]
    assert [row for block in blocks for row in block] == list(short)[50:]
    assert list(short.blocks(300, start=1000)) == []


def test_a_block_pickles_without_the_rest(short):
    block = next(short.blocks(10, start=500))
    assert len(pickle.dumps(block)) < len(pickle.dumps(short)) / 20
    assert list(pickle.loads(pickle.dumps(block))) == list(short[500:510])
    assert (block.catalogue, block.findings.rows) == ((), 0)


def test_places_and_categories_include_the_catalogue(short):
    assert (short.place_count, short.categories) == (51, {"Bar", "Café", "Pier"})


def test_the_digest_ignores_chunks_and_slices(short):
    chunked = pa.Table.from_batches(short.table.to_batches(max_chunksize=7))
    assert replace(short, table=chunked)[3:].digest() == replace(short, table=short.table.take(np.r_[3:1000])).digest()


def test_the_digest_follows_every_column_the_order_and_the_catalogue():
    row = dict(zip(SCHEMA.names, ["u", "p", 1, 0, 1.0, 1.0, "ab", None, "z", None], strict=True))
    others = dict(zip(SCHEMA.names, ["v", "q", 2, 60, 2.0, 2.0, "c", "", None, False], strict=True))
    streams = [[row], [row, row], [row | {"category": "a"}, row | {"category": "bab"}], [row, others], [others, row]]
    streams += [[row | {column: value}] for column, value in others.items()]
    tables = [pa.Table.from_pylist(rows, SCHEMA) for rows in streams]
    digests = {Checkins(table).digest() for table in tables} | {Checkins(tables[0], (Place("p"),)).digest()}
    assert len(digests) == len(streams) + 1


@on_linux
def test_a_long_stream_lies_in_private_files_with_no_name_until_it_is_dropped(short, folder):
    def open_files():
        return [path for path in Path("/proc/self/fd").iterdir() if str(folder) in str(path.resolve())]

    checkins = read_checkins(visits(1000))
    assert checkins.table == short.table
    assert [path.stat().st_mode & 0o777 for path in open_files()] == [0o600] * len(SCHEMA)
    assert list(folder.iterdir()) == []
    del checkins
    assert open_files() == []


@on_linux
def test_going_through_a_long_stream_leaves_none_of_it_resident(folder):
    def resident():
        return sum(mapping.rss for mapping in psutil.Process().memory_maps() if str(folder) in mapping.path)

    checkins = read_checkins(visits(40_000, id_chars=250))
    assert max(resident() for _ in checkins.blocks(4000)) == 0
    for use in (list, Checkins.digest, lambda stream: (stream.categories, stream.place_count), lambda s: s.times_s):
        use(checkins)
        assert resident() == 0
    checkins.table["user_id"].to_pylist()
    assert resident() >= 40_000 * 250


@on_linux
@pytest.mark.parametrize("as_json", [False, True])
def test_a_full_temporary_folder_is_named(folder, write, monkeypatch, as_json):
    data = write(visits(100).to_pandas().to_json(orient="records", lines=True)) if as_json else visits(100)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("w+b"))  # noqa: SIM115
    with pytest.raises(NextstopError, match=rf"{folder} cannot take it: No space left.*TMPDIR"):
        read_checkins(data)
