"""Bringing what an earlier release stored up to date."""

from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from nextstop.config import Config
from nextstop.features.assemble import FEATURE_NAMES, STATE_NAMES
from nextstop.feedback.config import FeedbackConfig
from nextstop.files.tensors import Tensors, nested, part_of
from nextstop.graph import schema
from nextstop.graph.adjacency import Lists
from nextstop.learning import GraphReplica, Snapshot, new_policy
from nextstop.policy import Weights
from nextstop.policy.candidate_sample import sample_candidates

INPUTS = {"state": list(STATE_NAMES), "features": list(FEATURE_NAMES)}
EARLIER_HEAD = {"activation": "relu", "weight_decay": 0.0}  # of a policy that was stored without these settings
_ADDED_SINCE_JOURNALS = (
    *("privacy.min_visitors_other", "privacy.min_visitors_with_regular", "privacy.kinds"),
    *("policy.activation", "policy.weight_decay"),
    *("policy.head", "reward.function", "suggest.leave_out", "suggest.per_category"),
    *("replay.candidates", "replay.slow_after", "representation.sample_after", "schedule.grow_after"),
    *(f"feedback.{name}" for name in FeedbackConfig.model_fields),
)


def current_settings(config: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Return stored settings as today's, with what older models did wherever a new default differs."""
    if format_version < 2:
        config = config | {"discovery": {"enabled": False}, "candidates": config["candidates"] | {"discovery": 0}}
    earlier = _as_in_the_papers(config) | {"policy": EARLIER_HEAD}
    return config | {section: values | config.get(section, {}) for section, values in earlier.items()}


def _as_in_the_papers(config: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The later settings in which the papers' presets differ from the default."""
    if config["policy"].get("inputs", "paths") == "paths":
        return {}
    unsampled = {"replay": {"candidates": None, "slow_after": None}, "representation": {"sample_after": None}}
    return unsampled | {"schedule": {"grow_after": None}, "policy": EARLIER_HEAD}


def settings_text(config: Config) -> str:
    """Return settings as text that stays the same from release to release, for the digest in a study's journal."""
    tree, defaults = config.model_dump(mode="json"), Config().model_dump(mode="json")
    defaults |= {section: defaults[section] | values for section, values in _as_in_the_papers(tree).items()}
    for section, name in (key.split(".") for key in _ADDED_SINCE_JOURNALS):
        if tree[section][name] == defaults[section][name]:
            del tree[section][name]
    return yaml.safe_dump(
        {key: value for key, value in tree.items() if value != {}}, sort_keys=False, allow_unicode=True
    )


def current_snapshot(stored: Snapshot, config: Config) -> Snapshot:
    """Hold a graph of format 1 or 2 to today's privacy rule, and take its private places out of what is shared."""
    arrays = stored.graph.arrays
    if "edges.key" in arrays:  # format 1 repeats a list's key for each of its members
        keys, lengths = np.unique(arrays.pop("edges.key"), return_counts=True)
        arrays |= {"lists.keys": keys, "lists.lengths": lengths.astype(np.int32)}
        arrays |= {"lists.members": arrays.pop("edges.member"), "lists.counts": arrays.pop("edges.count")}
    _check_consistent(stored)
    everywhere = np.ones(len(arrays["places.open"]), bool)
    arrays |= {f"places.{field}": ~everywhere for field in ("kept", "plainly_public", "has_regular")}
    arrays |= {f"places.{field}": ~everywhere for field in ("kind", "suggest", "has_hours")}
    arrays["places.shared"] = np.asarray(arrays["places.point"].any(axis=1))  # every move was counted
    replica = GraphReplica(config, stored)
    replica.graph.apply_privacy_rule()
    replica.atlas = replica.relinked() or replica.atlas
    replica.release()
    return replica.snapshot()


def check_finite(*parts: Tensors) -> None:
    """Raise `ValueError` for a value that is no number. Formats 1 and 2 have no checksums to show damage."""
    for name, array in (each for part in parts for each in part.items()):
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"it is damaged: {name} has values that are no numbers")


def _check_consistent(stored: Snapshot) -> None:
    """The same for rows that do not exist and counts that disagree, which kernels would not notice."""
    (arrays, text), links = stored.graph, stored.atlas["place"]
    users, places, categories, zones = (len(text[name]) for name in ("users", "places", "categories", "zones"))
    keys, lengths, members, counts = (arrays[f"lists.{name}"] for name in Lists._fields)

    def within(rows: NDArray, low: int, high: int | NDArray) -> bool:
        return bool(((low <= rows) & (rows < high)).all())

    def members_agree() -> bool:
        relations, owners = (keys >> 56).repeat(lengths), (keys & (1 << 56) - 1).repeat(lengths)
        is_visit = relations == schema.VISITED_BY
        sizes = np.select([is_visit, relations == schema.NEXT_CATEGORY], [users, categories], places)
        visitors = np.flatnonzero([id_ is not None for id_ in text["users"]]).repeat(arrays["windows.length"])
        visits = np.unique(arrays["visits.place"] * np.int64(users) + visitors, return_counts=True)
        order = np.argsort(pairs := (owners * users + members)[is_visit])
        return within(members, 0, sizes) and all(map(np.array_equal, visits, (pairs[order], counts[is_visit][order])))

    if not (
        (np.diff(keys) > 0).all()
        and within(lengths, 1, len(members) + 1)
        and lengths.sum() == len(members)
        and within(counts, 1, text["position"] + 2)
        and within(arrays["windows.length"], 1, text["position"] + 1)
        and within(arrays["visits.place"], 0, places)
        and within(arrays["visits.category"], schema.NONE, categories)
        and within(arrays["places.category"], schema.NONE, max(categories, 1))
        and within(arrays["places.zone"], schema.NONE, max(zones, 1))
        and within(links, schema.NONE, places)
        and members_agree()
    ):
        raise ValueError("it is damaged: its graph does not add up")


def with_miss_head(weights: Weights, config: Config) -> Weights:
    """Give a policy of format 1 or 2 a "none of these" outcome, which it goes on to learn.

    It starts from a regression on the validation slices of three data sets: people miss by their places per check-in.
    """
    miss = {key: value for key, value in new_policy(config).weights().items() if key.startswith("miss.")}
    if config.policy.inputs == "paths":
        slopes = np.array([{"checkins": -1.67, "places": 1.78}.get(name, 0) for name in STATE_NAMES], np.float32)
        mean, variance = weights["online.state.mean"], weights["online.state.variance"]
        miss["miss.spread"][:], miss["miss.state.bias"][:] = (0.19, -0.17), 0.17 + slopes @ mean
        miss["miss.state.weight"][:] = slopes * np.sqrt(variance + 0.01)
        miss |= {"miss.state.mean": mean, "miss.state.variance": variance}
    return miss | weights


def current_weights(weights: Weights, inputs: dict[str, list[str]]) -> Weights:
    """Match a policy's inputs by name. Those that it was trained without get no weight."""
    weights = dict(weights)
    for layer in INPUTS:
        for key, stored in weights.items():
            if key.endswith((f".{layer}.weight", f".{layer}.mean", f".{layer}.variance")):
                weights[key] = _by_name(stored, inputs[layer], INPUTS[layer], missing=key.endswith("variance"))
    return weights


def current_learning(learning: Tensors, inputs: dict[str, list[str]]) -> Tensors:
    """Match a checkpoint's replay buffer, and its optimiser's moments of the inputs' weights, to today's inputs."""
    learning = dict(learning)
    for layer, parameter in ("state", 0), ("features", 2):
        keys = {f"replay/rows/{layer}", f"policy/{parameter}.exp_avg", f"policy/{parameter}.exp_avg_sq"}
        if layer == "state":  # those of the "none of these" outcome too
            keys |= {key for key in learning if ".exp_avg" in key and learning[key].shape == (1, len(inputs[layer]))}
        for key in keys & learning.keys():
            learning[key] = _by_name(learning[key], inputs[layer], INPUTS[layer], missing=0)
    return learning | nested({"acting": current_weights(part_of(learning, "acting"), inputs)})


def with_current_replay(learning: Tensors, config: Config) -> Tensors:
    """Sample the candidates of a replay buffer that has them all. Its logits are gone, so the first count as best."""
    rows, width = part_of(learning, "replay/rows"), config.replay.candidates
    if not (rows and width and width < rows["features"].shape[1]) or len(learning["replay/table"]):
        return learning
    logits, lots = np.where(rows["mask"], 0, -np.inf), np.random.default_rng(config.seed).random(len(rows["mask"]))
    sample = sample_candidates(logits, rows["truth"], rows["action"], width, lots)._asdict()
    kept = np.arange(len(lots))[:, None], sample.pop("columns")
    return learning | nested({"replay/rows": sample | {name: rows[name][kept] for name in ("features", "mask")}})


def _by_name(stored: NDArray, had: list[str], names: list[str], missing: float) -> NDArray:
    if had == names:
        return stored
    if unknown := set(had) - set(names):
        raise ValueError(f"its policy takes other features, such as {min(unknown)}")
    current = np.full((*stored.shape[:-1], len(names)), missing, stored.dtype)
    current[..., [names.index(name) for name in had]] = stored
    return current
