"""Which check-ins a comparison trains on, and which it scores."""

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.held_out import split_latest_places
from nextstop.checkins.reader import Splits
from nextstop.checkins.stream import Checkins
from nextstop.errors import NextstopError
from nextstop.graph.schema import DAY_S

PROTOCOLS = "stream", "paper", "trajectory", "position", "feedback", "unvisited"
UNVISITED_METRICS = "precision@5", "precision@10", "recall@5", "recall@10"
FEEDBACK_METRICS = "taps_per_list", "share_of_places_shown"
PAPER_CHECKINS = 15_000
TAP_DAYS = 30  # under `feedback`: how far ahead a visit makes a tap
_MIN_CHECKINS = 10  # of a place, and then of a user, under `trajectory`
_TRAJECTORY_GAP_S = 24 * 3600
_RANKS = "acc@1", "acc@5", "acc@10", "mrr@20"


@dataclass(frozen=True)
class Task:
    protocol: str
    description: str
    headline: tuple[str, ...]  # the metrics that the protocol is about
    stream: Checkins
    trained_on: int  # how many check-ins come before any is scored
    scored: NDArray[np.bool_]  # by position
    frozen: bool = False  # whether weights stop learning after `trained_on`; histories and counts never do
    wanted: Mapping[str, Set[str]] = field(default_factory=dict)  # under `unvisited`: by user, the places to find

    @property
    def queries(self) -> int:
        return len(self.wanted) or int(self.scored.sum())

    @property
    def default_seeds(self) -> int:
        return 5 if self.protocol == "unvisited" else 1  # as in Geo-ALM's section 3.2


def first_held_out(length: int, holdout: float) -> int:
    return math.floor((1 - Fraction(str(holdout))) * length)


def check_protocol(protocol: str, has_test: bool = False) -> None:
    if protocol not in PROTOCOLS:
        raise NextstopError(f"There is no protocol {protocol!r}. Choose from: {', '.join(PROTOCOLS)}.")
    if has_test and protocol not in ("trajectory", "unvisited"):
        raise NextstopError(
            f"The {protocol} protocol takes no --test. Give that file as DATA, or use `trajectory` or `unvisited`."
        )


def task_for(protocol: str, checkins: Checkins, holdout: float = 0.2, test: Checkins | None = None) -> Task:
    check_protocol(protocol, test is not None)
    if protocol == "unvisited":
        return _unvisited(checkins, holdout, test)
    if test is not None:
        raise NextstopError("Under `trajectory`, test files are read with the data: use `read_splits`.")
    if checkins.findings.stand_in_calendar:
        raise NextstopError(
            "These check-ins have no real dates, so there is no next one to score. "
            "Give dated ones, or use the unvisited protocol."
        )
    builders = {
        "stream": _stream,
        "paper": _paper,
        "trajectory": _trajectory,
        "position": _position,
        "feedback": _feedback,
    }
    task = builders[protocol](checkins, holdout)
    if not (task.trained_on and task.scored.any()):
        raise NextstopError(f"The {protocol} protocol leaves nothing to train on or to score. Give more check-ins.")
    return task


def published_task(splits: Splits) -> Task:
    """Return `trajectory` on files that say themselves what is trained on and what is scored."""
    checkins, trained_on, scored = splits
    if checkins.findings.stand_in_calendar or not (trained_on and scored.any()):
        raise NextstopError("There is nothing to score. Give dated check-ins, and a last test file with `scored` rows.")
    description = (
        f"The weights learn from {trained_on:,} check-ins, and {len(checkins) - trained_on:,} more follow as history. "
        f"{scored.sum():,} of the last test file's are predicted, so a standard error of acc@1 is "
        f"{0.5 / math.sqrt(scored.sum()):.3f} at most."
    )
    return Task("trajectory", description, _RANKS, checkins, trained_on, scored, frozen=True)


def _stream(checkins: Checkins, holdout: float) -> Task:
    first = first_held_out(len(checkins), holdout)
    description = f"The last {len(checkins) - first:,} of {len(checkins):,} check-ins are each predicted, then learned."
    return Task("stream", description, _RANKS, checkins, first, np.arange(len(checkins)) >= first)


def _position(checkins: Checkins, holdout: float) -> Task:
    task = _stream(checkins, holdout)
    description = (
        f"{task.description} Positions are simulated: the true place's, with Gaussian noise of 0.1 km or 1 km on each "
        "axis. Methods that end in near_km are told which."
    )
    return replace(task, protocol="position", description=description)


def _feedback(checkins: Checkins, holdout: float) -> Task:
    """`scored` marks the check-ins that a list is shown before. `holdout` plays no part."""
    table, times_s = checkins.table.select(["user_id", "utc_offset_s"]).to_pandas(), checkins.times_s
    is_first_today = ~table.assign(day=(times_s + table["utc_offset_s"]) // DAY_S).duplicated(["user_id", "day"])
    first, end_s = first_held_out(len(checkins), 0.7), times_s.max(initial=0) - TAP_DAYS * DAY_S
    scored = (is_first_today & (table.index >= first) & (times_s <= end_s)).to_numpy(bool)
    if not scored.any():
        raise NextstopError(
            f"The feedback protocol shows lists from 30% of the stream until {TAP_DAYS} days before its end, "
            "which leaves none. Give check-ins of a longer time."
        )
    description = (
        f"After {first:,} of {len(checkins):,} check-ins, each user gets five new places before their first check-in "
        f"of a day: {scored.sum():,} lists. Taps are simulated: a place is tapped if the user goes there within "
        f"{TAP_DAYS} days."
    )
    return Task("feedback", description, FEEDBACK_METRICS, checkins, first, scored)


def _paper(checkins: Checkins, holdout: float) -> Task:
    task = _stream(checkins[:PAPER_CHECKINS], holdout)
    extent = "the first" if len(checkins) >= PAPER_CHECKINS else "all the check-ins, as there are fewer than"
    description = f"DRPR's protocol, on {extent} {PAPER_CHECKINS:,}. {task.description}"
    headline = "prec_cat", "rec_cat", "avg_sim", "avg_dist_km"
    return replace(task, protocol="paper", description=description, headline=headline)


def _trajectory(checkins: Checkins, holdout: float) -> Task:
    """The next-POI literature's. Its split is 80/10/10, whatever `holdout` says."""
    table = checkins.table.select(["user_id", "poi_id"]).to_pandas().assign(time_s=checkins.times_s)
    for column in "poi_id", "user_id":
        table = table[table.groupby(column)[column].transform("size") >= _MIN_CHECKINS]
    stream, table = replace(checkins, table=checkins.table.take(table.index.to_numpy())), table.reset_index(drop=True)
    trained_on, tested_from = first_held_out(len(table), 0.2), first_held_out(len(table), 0.1)
    training, times_s = table[:trained_on], table.groupby("user_id")["time_s"]
    is_an_end = (times_s.diff() <= _TRAJECTORY_GAP_S) & ~(-times_s.diff(-1) <= _TRAJECTORY_GAP_S)
    was_seen = table["user_id"].isin(training["user_id"]) & table["poi_id"].isin(training["poi_id"])
    scored = (is_an_end & was_seen & (table.index >= tested_from)).to_numpy(bool)
    description = (
        f"Of {len(table):,} check-ins by frequent users at frequent places, the first {trained_on:,} are to train. "
        f"The last check-in of each of {scored.sum():,} trajectories ending in the final tenth is predicted."
    )
    return Task("trajectory", description, _RANKS, stream, trained_on, scored, frozen=True)


def _unvisited(checkins: Checkins, holdout: float, test: Checkins | None) -> Task:
    source, remedy = "in the test file", "Give a test file with places that its users have not visited in DATA."
    if test is None:
        calendar = ", by a stand-in calendar" if checkins.findings.stand_in_calendar else ""
        source = f"held out: the latest {100 * holdout:g}% of each user's{calendar}"
        remedy = "Give users with more places, a larger holdout, or --test FILE."
        checkins, test = split_latest_places(checkins, holdout)
    else:
        rejected = checkins.findings.rejected + test.findings.rejected
        checkins = replace(checkins, findings=replace(checkins.findings, rejected=rejected))
    visited = places_by_user(checkins)
    wanted = {user: new for user, places in places_by_user(test).items() if (new := places - visited.get(user, set()))}
    if not (len(checkins) and wanted):
        raise NextstopError(f"The unvisited protocol leaves no place to find. {remedy}")
    description = (
        f"After {len(checkins):,} check-ins, the places that each of {len(wanted):,} users has not visited are ranked. "
        f"The {sum(map(len, wanted.values())):,} to find are those {source}."
    )
    scored = np.zeros(len(checkins), bool)
    return Task("unvisited", description, UNVISITED_METRICS, checkins, len(checkins), scored, True, wanted)


def places_by_user(checkins: Checkins) -> dict[str, set[str]]:
    places: dict[str, set[str]] = {}
    for user_id, poi_id in zip(
        checkins.table["user_id"].to_pylist(), checkins.table["poi_id"].to_pylist(), strict=True
    ):
        places.setdefault(user_id, set()).add(poi_id)
    return places
