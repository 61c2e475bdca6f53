"""Removing people from a folder of results."""

import contextlib
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nextstop.checkins.validation.values import make_id
from nextstop.errors import NextstopError
from nextstop.files.atomic import STAGE, locked, staged
from nextstop.files.result_folders import CHECKPOINTS, REJECTED
from nextstop.files.tables import write_table
from nextstop.graph.erasure.tombstones import Tombstone, Tombstones
from nextstop.learning import Agent
from nextstop.storage.checkpoints import Checkpoints
from nextstop.storage.model_files import read_model, write_model


class Forgotten(NamedTuple):
    users: int  # whom the model knew
    predictions: int
    checkpoints: bool  # whether there were any


def forget(run: str | Path, *user_ids: str | int, erased: Collection[Tombstone] = ()) -> Forgotten:
    """Remove users from a run, finished or not, or from a comparison. If it is interrupted, call it again.

    The users are those named, and those whom a live state has `erased`.
    Checkpoints go whole, as going on from one would read the same check-ins again. So does the list of rejected rows,
    which quotes values without saying whose they are.
    """
    run, ids = Path(run).resolve(), [make_id("user_id", each) for each in user_ids]
    if run.name == "model" and any((run.parent / name).exists() for name in ("config.yaml", "predictions.parquet")):
        run = run.parent
    names = ("model", "manifest.json", "predictions", CHECKPOINTS)
    if not (run.is_dir() and any(each.name in names or each.name.startswith(STAGE) for each in run.iterdir())):
        raise NextstopError(f"{run} is not a run folder. Name one that `nextstop train --out` made.")
    is_bare = (run / "manifest.json").exists()
    with contextlib.nullcontext() if is_bare else locked(run, "Another command is at work"):
        model = run if is_bare else run / "model"
        users = _from_model(model, ids, erased) if model.exists() else 0
        files = [*run.glob("predictions.parquet"), *run.glob("predictions/*.parquet")]
        predictions = sum(_from_predictions(path, set(ids), Tombstones(erased)) for path in files)
        had_checkpoints = (run / CHECKPOINTS).exists()
        Checkpoints(run, "", None).clear()
        (run / REJECTED).unlink(missing_ok=True)
    return Forgotten(users, predictions, had_checkpoints)


def _from_model(folder: Path, ids: Sequence[str], erased: Collection[Tombstone]) -> int:
    agent, run_id = Agent.of(model := read_model(folder)), model.run_id
    known = agent.adopt(erased) + (agent.erase(ids) if ids else 0)
    if tuple(agent.tombstones) != model.tombstones:
        with staged(folder.parent, [folder.name]) as stage:
            # Under the same id, so that a service goes on from what it has learned.
            write_model(replace(agent.to_model(), run_id=run_id), stage / folder.name)
    return known


def _from_predictions(path: Path, ids: Collection[str], erased: Tombstones) -> int:
    try:
        with pq.ParquetFile(path) as file:
            users = file.read(["user_id"])["user_id"].unique()
            theirs = users.filter(
                pa.array([each in ids or erased.until_s(each) > -math.inf for each in users.to_pylist()], pa.bool_())
            )
            kept = (batch.filter(pc.invert(pc.is_in(batch["user_id"], theirs))) for batch in file.iter_batches())
            return file.metadata.num_rows - write_table(path, file.schema_arrow, kept, before_formula="")
    except (pa.ArrowException, KeyError) as error:
        raise NextstopError(f"{path} cannot be read ({error}). Delete it, and run this again.") from None
