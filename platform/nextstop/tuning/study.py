"""A study with the user's settings applied, and checked against them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nextstop.config import Config, load_config
from nextstop.errors import NextstopError
from nextstop.tuning.designs import Variant, grid_variants, simplex_variants
from nextstop.tuning.study_file import Range, StudyFile, read_study_file
from nextstop.tuning.trials import Assignment

_SAMPLES = 20  # of a search or a simplex that names no number
_PARALLEL_SEARCH = 4
_NOT_TO_VARY = {
    "seed": "Write `seeds: N`, and variants are judged by their mean.",
    "holdout": "All trials must be judged on the same check-ins.",
    "runners": "A trial has one, and their number changes no result.",
}


@dataclass(frozen=True)
class Study:
    name: str
    file: StudyFile
    base: Config  # what a variant changes
    presets: dict[str, Config]  # in place of `base`, for the variants that name a preset
    variants: tuple[Variant, ...] = ()  # all that a grid or simplex has; of a search, only the first

    @property
    def keys(self) -> list[str]:
        """The settings that are varied."""
        return list(dict.fromkeys(key for variant in self.variants for key in variant))

    @property
    def is_a_curve(self) -> bool:
        """Whether it is a grid over one number."""
        values = [value for variant in self.variants for value in variant.values()]
        return bool(self.file.grid) and len(self.keys) == 1 and all(type(value) in (int, float) for value in values)

    @property
    def samples(self) -> int:
        wanted = self.file.samples or (len(self.variants) if self.file.grid else _SAMPLES)
        return wanted if self.file.search else min(wanted, len(self.variants))

    @property
    def repeats(self) -> int:
        """Trials of each variant."""
        return self.file.seeds * self.file.subsets

    @property
    def trial_count(self) -> int:
        return self.samples * self.repeats

    @property
    def parallel(self) -> int:
        return self.file.parallel or (_PARALLEL_SEARCH if self.file.search else self.trial_count)

    @property
    def stops_early(self) -> bool:
        return bool(self.file.search) and self.file.early_stopping and self.file.protocol in ("stream", "paper")

    def forerunners(self, number: int) -> range:
        """Return the trials that a search's trial waits for and learns from.

        Those that may run beside it are left out even if they have ended, so that timing changes no result.
        """
        return range(1, number - self.parallel + 1)

    def merit(self, value: float) -> float:
        """Return a value of the study's metric, turned so that more is better."""
        return -value if self.file.metric == "avg_dist_km" else value

    def assignment(self, number: int, variant: Variant | None = None) -> Assignment:
        """Trials count from 1, with a variant's repeats side by side. A search must say which variant it chose."""
        index, repeat = divmod(number - 1, self.repeats)
        subset, seed = divmod(repeat, self.file.seeds)
        variant = self.variants[index] if variant is None else variant
        return Assignment(number=number, variant=variant, seed=self.base.seed + seed, subset=subset + 1)

    def config(self, variant: Variant, seed: int | None = None) -> Config:
        base = self.presets.get(variant.get("preset", ""), self.base)
        return load_config(settings=base.model_dump() | variant | {"seed": base.seed if seed is None else seed})

    def is_whole_number(self, key: str, domain: Range) -> bool:
        return isinstance(self._as_read({key: domain.low})[key], int)

    def _as_read(self, variant: Variant) -> Variant:
        """In the config's own spelling: YAML takes `1e-3` for text, and `1` for a whole number."""
        return _values(self.config(variant), variant)


def load_study(
    study: str | Path,
    preset: str | None = None,
    config_file: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    samples: int | None = None,
    protocol: str | None = None,
    parallel: int | None = None,
) -> Study:
    """Return a bundled study or a YAML file. `samples`, `protocol` and `parallel` replace the file's own.

    A trial's settings are the preset's, then the config file's, the study's, `settings`, and last its variant's.
    """
    file = read_study_file(study, samples=samples, protocol=protocol, parallel=parallel)
    given = dict(settings or {})
    variants = list(simplex_variants(file.simplex) if file.simplex else grid_variants(file.grid))
    tried = variants + [{key: value} for key, domain in file.search.items() for value in _extremes(domain)]
    _check_keys(file, {key for variant in tried for key in variant}, {*given, *(["preset"] if preset else [])})

    def config_of(name: str | None) -> Config:
        return load_config(name, config_file, file.settings | given)

    presets = {str(each["preset"]): config_of(str(each["preset"])) for each in tried if "preset" in each}
    loaded = Study(Path(study).stem, file, config_of(preset or file.preset), presets)
    try:
        loaded.config({}, loaded.base.seed + file.seeds - 1)
        tried = [loaded._as_read(variant) for variant in tried]
    except NextstopError as error:
        raise NextstopError(f"The study {study} cannot run. {error}") from None
    if not loaded.base.holdout:
        raise NextstopError("A study needs a held-out part to judge its winner on. Set holdout above 0.")
    if len({config.model_copy(update={"preset": ""}) for config in presets.values()}) < len(presets):
        raise NextstopError("These settings make the study's presets alike. Give only those that all are to share.")
    if not file.search:
        return replace(loaded, variants=tuple(tried))
    search = {
        key: domain if isinstance(domain, Range) else [variant[key] for variant in tried if key in variant]
        for key, domain in file.search.items()
    }
    return replace(loaded, file=file.model_copy(update={"search": search}), variants=(_values(loaded.base, search),))


def _check_keys(file: StudyFile, varied: set[str], given: set[str]) -> None:
    for key in sorted(varied):
        if key in _NOT_TO_VARY:
            raise NextstopError(f"A study cannot vary {key}. {_NOT_TO_VARY[key]}")
        if file.search and key == "preset":
            raise NextstopError("A search cannot vary the preset. Compare presets in a grid.")
        if key in given and not file.search:  # there, it is the first trial's value
            raise NextstopError(
                f"The study varies {key}, so it cannot be set. Leave it out, or edit a copy of the study."
            )
        if key in Config.model_fields and hasattr(Config.model_fields[key].default, "model_dump"):
            raise NextstopError(f"A study cannot vary all of {key} at once. Name its settings, as in {key}.NAME.")


def _extremes(domain: Range | list[Any]) -> list[Any]:
    return [domain.low, domain.high] if isinstance(domain, Range) else domain


def _values(config: Config, keys: Mapping[str, Any]) -> Variant:
    tree = config.model_dump(mode="json")
    return {key: functools.reduce(dict.__getitem__, key.split("."), tree) for key in keys}
