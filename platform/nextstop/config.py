"""All settings of a run, and the ways to give them."""

import difflib
import functools
import operator
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field, ValidationError, model_validator

from nextstop.candidates.config import CandidatesConfig, SuggestConfig
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.discovery.config import DiscoveryConfig
from nextstop.discovery.geo_alm.config import GeoALMConfig
from nextstop.errors import NextstopError
from nextstop.feedback.config import FeedbackConfig
from nextstop.graph.config import GraphConfig
from nextstop.policy.config import PolicyConfig, ReplayConfig, RewardConfig
from nextstop.representation.config import RepresentationConfig
from nextstop.settings import Settings

_PRESETS = Path(__file__).with_name("presets")


class ScheduleConfig(Settings):
    """How training goes through a stream. A model that is served, or told check-ins in Python, learns by the block."""

    grow_after: int | None = Field(default=8192, ge=1)
    """From here on runners are a round ahead, and rounds grow to a 32nd of the stream or 8,192. Null: never."""


class Config(Settings):
    preset: str = Field(default="nextstop", min_length=1)
    """The name that results go by."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    """Of all that is left to chance."""

    holdout: float = Field(default=0.2, ge=0, lt=1)
    """The share of the stream, at its end, that is scored before it is learned."""

    block: int = Field(default=512, ge=1)
    """Check-ins between two rounds of learning. The graph itself changes with every one."""

    observe_every: int = Field(default=1, ge=1)
    """The policy learns from one check-in in this many. The graph takes all, and all held-out ones are scored."""

    query_time: bool = True
    """Whether the policy is told when the next check-in will be. If not, it goes by the time of the user's last."""

    runners: int = Field(default=1, ge=1)
    """RLlib env runners. Each observes its share of the check-ins."""

    learners: int = Field(default=1, ge=1)
    """RLlib learners. Each takes a share of every batch, and they average their gradients."""

    gpus_per_learner: float = Field(default=0.0, ge=0)
    """1 gives each learner a GPU. A single learner can also make do with a share of one."""

    graph_gpus: float = Field(default=0.0, ge=0, le=1)
    """A GPU, or a share of one, on which the graph actor learns the embeddings and Geo-ALM."""

    checkpoint_s: float | None = Field(default=15.0, ge=0)
    """The least time between two checkpoints; more where saving would take over 5% of the time. Null: none."""

    schedule: ScheduleConfig = ScheduleConfig()
    graph: GraphConfig = GraphConfig()
    privacy: PrivacyConfig = PrivacyConfig()
    candidates: CandidatesConfig = CandidatesConfig()
    suggest: SuggestConfig = SuggestConfig()
    representation: RepresentationConfig = RepresentationConfig()
    discovery: DiscoveryConfig = DiscoveryConfig()
    geo_alm: GeoALMConfig = GeoALMConfig()
    policy: PolicyConfig = PolicyConfig()
    reward: RewardConfig = RewardConfig()
    replay: ReplayConfig = ReplayConfig()
    feedback: FeedbackConfig = FeedbackConfig()

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.policy.inputs == "paths" and (self.candidates.choice == "all" or self.representation.feedback_rate):
            raise ValueError("candidates.choice=all and representation.feedback_rate need other policy.inputs")
        if self.policy.inputs != "paths" and not self.representation.enabled:
            raise ValueError(f"policy.inputs={self.policy.inputs} needs representation.enabled")
        if self.policy.outputs and self.candidates.choice != "all":
            raise ValueError("policy.outputs needs candidates.choice=all")
        if self.policy.inputs == "user-and-graph" and not self.policy.outputs:
            raise ValueError("policy.inputs=user-and-graph says nothing of a candidate, so it needs policy.outputs")
        if self.learners > self.replay.batch_size:
            raise ValueError("learners cannot be more than replay.batch_size, which they share")
        if self.gpus_per_learner > 1:
            raise ValueError("a learner can use one GPU at most, so raise learners in place of gpus_per_learner")
        if self.learners > 1 and 0 < self.gpus_per_learner < 1:
            raise ValueError("several learners cannot share a GPU, so gpus_per_learner must be 0 or 1")
        return self

    @property
    def remote_learners(self) -> int:
        """A single learner on CPU needs no process of its own."""
        return self.learners if self.learners > 1 or self.gpus_per_learner else 0

    def with_room_for(self, places: int) -> "Config":
        """Return these settings, with a head that has an output for each place widened to these and a tenth more."""
        if not 0 < self.policy.outputs < places:
            return self
        return self.model_copy(update={"policy": self.policy.model_copy(update={"outputs": places + places // 10})})

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def load_config(
    preset: str | None = None, file: str | Path | None = None, settings: Mapping[str, Any] | None = None
) -> Config:
    """Return a preset, with a YAML file over it, and single settings over both.

    >>> load_config("large", settings={"graph.window": 100}).graph.window
    100


    With no preset named, the one that the file or the settings name is the start.
    """
    given = dict(flat(_read(Path(file)) if file else {})) | dict(flat(settings or {}))
    named = given.get("preset")
    if (preset := preset or (named if named in preset_names() else None) or "nextstop") not in preset_names():
        raise NextstopError(f"There is no preset {preset!r}. Choose from: {', '.join(preset_names())}.")
    known, tree = [key for key, _ in flat(Config().model_dump())], Config().model_dump()
    for key, value in (_preset(preset) | given).items():
        if key not in known:
            raise NextstopError(f"There is no setting {key!r}. Did you mean {_nearest(key, known)!r}?")
        *sections, name = key.split(".")
        functools.reduce(operator.getitem, sections, tree)[name] = value
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        first = error.errors()[0]
        if not (key := ".".join(map(str, first["loc"]))):
            raise NextstopError(f"The settings do not go together: {first['ctx']['error']}.") from None
        raise NextstopError(f"The setting {key} cannot be {first['input']!r}. {first['msg']}.") from None


def differences(config: Config, other: Config) -> list[tuple[str, Any]]:
    """Return the settings of `config` that the other does not share."""
    theirs = dict(flat(other.model_dump(mode="json")))
    return [(key, value) for key, value in flat(config.model_dump(mode="json")) if value != theirs[key]]


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Settings from texts like `graph.window=100`. A value is read as YAML."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise NextstopError(f"{assignment!r} is not a setting. Write KEY=VALUE, as in graph.window=100.")
        settings[key.strip()] = _parse(value, f"The value of {key}")
    return settings


def _preset(name: str) -> dict[str, Any]:
    """A preset's settings, over those of the one it `extends`."""
    settings = dict(flat(_read(_PRESETS / f"{name}.yaml")))
    return (_preset(settings.pop("extends")) if "extends" in settings else {}) | settings


def _read(path: Path) -> Mapping[str, Any]:
    try:
        tree = _parse(path.read_bytes(), str(path)) or {}
    except OSError as error:
        raise NextstopError(f"Cannot read the config file {path}: {error.strerror}.") from None
    if not isinstance(tree, dict):
        raise NextstopError(f"{path} must hold settings as `key: value` lines, like the config.yaml of a run.")
    return tree


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise NextstopError(f"{source} is not valid YAML: {error}") from None


def flat(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield nested settings under their dotted keys."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _nearest(key: str, known: list[str]) -> str:
    """The most alike of the known keys, with or without its section."""
    spellings = {name.rpartition(".")[2]: name for name in reversed(known)} | {name: name for name in known}
    return spellings[difflib.get_close_matches(key, spellings, n=1, cutoff=0)[0]]
