"""The YAML file of a study."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import yaml
from pydantic import BeforeValidator, Discriminator, Field, Tag, ValidationError, model_validator

from nextstop.errors import NextstopError
from nextstop.evaluation.protocols.tasks import FEEDBACK_METRICS, UNVISITED_METRICS
from nextstop.settings import Settings

_BUNDLED = Path(__file__).with_name("studies")  # in a checkout, a link to tune_configs/

Metric = Literal[
    "acc@1",
    "acc@5",
    "acc@10",
    "mrr@20",
    "candidate_recall",
    "first_visit_acc@10",
    "new_only_acc@10",
    "prec_cat",
    "rec_cat",
    "avg_sim",
    "avg_dist_km",
    "precision@5",
    "precision@10",
    "recall@5",
    "recall@10",
    "taps_per_list",
    "share_of_places_shown",
]


class Range(Settings):
    """Both ends count. It holds whole numbers if its setting does."""

    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("a log range must lie above zero")
        return self


_Choices = Annotated[list[Any], Field(min_length=1)]
_Grid = Annotated[dict[str, _Choices], Field(min_length=1)]
_Grids = Annotated[list[_Grid], BeforeValidator(lambda grid: grid if isinstance(grid, list) else [grid])]
_Domain = Annotated[
    Annotated[Range, Tag("range")] | Annotated[_Choices, Tag("choices")],
    Discriminator(lambda value: "range" if isinstance(value, dict | Range) else "choices"),
]


class StudyFile(Settings):
    description: str = ""
    """The question that the study asks, for its report."""

    preset: str | None = None
    protocol: Literal["stream", "paper", "feedback", "unvisited"] = "stream"
    """Under `unvisited` a trial is Geo-ALM, and otherwise the RLlib algorithm."""

    metric: Metric = "mrr@20"
    """What picks the winner."""

    settings: dict[str, Any] = Field(default_factory=dict)
    """Those that all trials share."""

    grid: _Grids = Field(default_factory=list)
    """Every combination of these values. Several grids follow one another."""

    simplex: tuple[str, str, str] | None = None
    """Three settings that add up to one."""

    search: dict[str, _Domain] = Field(default_factory=dict)
    """What Optuna may choose from."""

    samples: int | None = Field(default=None, ge=1)
    """How many variants to try."""

    seeds: int = Field(default=1, ge=1)
    """Each variant runs with this many seeds, from the `seed` setting on."""

    subsets: int = Field(default=1, ge=1)
    """Each variant runs on this many disjoint subsets of the users."""

    early_stopping: bool = True
    """Whether ASHA may stop the trials of a search."""

    parallel: int | None = Field(default=None, ge=1)
    """How many trials may run at once."""

    @property
    def metrics(self) -> list[str]:
        """The metrics of the study's protocol."""
        own = {"unvisited": UNVISITED_METRICS, "feedback": FEEDBACK_METRICS}
        of_next_places = (name for name in get_args(Metric) if name not in (*UNVISITED_METRICS, *FEEDBACK_METRICS))
        return list(own.get(self.protocol, of_next_places))

    @model_validator(mode="after")
    def _metric_fits(self) -> Self:
        if self.metric not in self.metrics:
            choices = ", ".join(self.metrics)
            raise ValueError(f"the {self.protocol} protocol has no metric {self.metric}. It has {choices}")
        return self

    @model_validator(mode="after")
    def _has_one_design(self) -> Self:
        if sum(map(bool, (self.grid, self.simplex, self.search))) != 1:
            raise ValueError("a study needs exactly one of grid, simplex and search")
        if self.search and self.seeds * self.subsets > 1:
            raise ValueError("seeds and subsets go with a grid or a simplex, not with a search")
        if self.simplex and len(set(self.simplex)) < 3:
            raise ValueError("a simplex needs three different settings")
        return self


def study_names() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


def read_study_file(study: str | Path, **overrides: object) -> StudyFile:
    """Return a bundled study by its name, or else a file by its path. An override of None leaves the file's value."""
    path = _BUNDLED / f"{study}.yaml" if study in study_names() else Path(study)
    if not path.is_file():
        raise NextstopError(f"There is no study {str(study)!r}. Name a YAML file, or: {', '.join(study_names())}.")
    try:
        tree = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise NextstopError(f"Cannot read the study {study}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise NextstopError(f"{study} is not valid YAML: {error}") from None
    if not isinstance(tree, dict):
        raise NextstopError(f"{study} is not a study. It must have `key: value` lines, with a grid, simplex or search.")
    try:
        return StudyFile.model_validate(tree | {key: value for key, value in overrides.items() if value is not None})
    except ValidationError as error:
        raise NextstopError(f"In the study {study}, {_explained(error)}") from None


def _explained(error: ValidationError) -> str:
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")  # a misspelt key is also missing
    keys = [key for key in first["loc"] if isinstance(key, str) and key not in ("range", "choices")]
    if first["type"] == "extra_forbidden":
        known = (Range if len(keys) > 1 else StudyFile).model_fields
        (nearest,) = difflib.get_close_matches(keys[-1], known, n=1, cutoff=0)
        return f"there is no key {': '.join(keys)!r}. Did you mean {nearest!r}?"
    if first["type"] == "missing" and keys[0] == "search":
        return f"{': '.join(keys)} is missing. Write a range as {{low: 1, high: 9}}."
    reason = first["msg"].removeprefix("Value error, ")
    return f"{': '.join(keys)} cannot be {first['input']!r}: {reason}." if keys else f"{reason}."
