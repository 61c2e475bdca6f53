"""Variants side by side, and the winner among them."""

import itertools
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from nextstop.tuning.designs import Variant
from nextstop.tuning.study import Study
from nextstop.tuning.trials import Trial, spelled


@dataclass(frozen=True)
class Standing:
    """One variant's trials, over its seeds and subsets."""

    trials: tuple[Trial, ...]
    status: str  # "finished" only if all of its trials did: a mean over the rest could be luck

    @property
    def variant(self) -> Variant:
        return self.trials[0].variant

    @property
    def label(self) -> str:
        """A word speaks for itself, and any other value needs its setting's name."""
        named = (
            (f"{key.rpartition('.')[2]} " * (not isinstance(value, str)), value) for key, value in self.variant.items()
        )
        return ", ".join(name + spelled(value) for name, value in named)

    def values(self, metric: str) -> list[float]:
        scores = (trial.score(metric) for trial in self.trials if self.status == "finished")
        return [score for score in scores if score is not None]

    def mean(self, metric: str) -> float | None:
        return statistics.fmean(values) if (values := self.values(metric)) else None

    def spread(self, metric: str) -> float | None:
        return statistics.stdev(values) if len(values := self.values(metric)) > 1 else None


def standings(study: Study, trials: Iterable[Trial]) -> list[Standing]:
    """Return each variant's standing, in the study's own order."""
    result = []
    ordered = sorted(trials, key=lambda trial: trial.number)
    for _, group in itertools.groupby(ordered, lambda trial: (trial.number - 1) // study.repeats):
        own = tuple(group)
        whole = "finished" if len(own) == study.repeats else "unfinished"
        result.append(Standing(own, next((trial.status for trial in own if trial.status != "finished"), whole)))
    return result


def ranked(study: Study, variants: Iterable[Standing]) -> list[Standing]:
    """Return the variants that have a mean of the study's metric, the winner first. Of equals, the earlier leads."""
    merits = [(study.merit(mean), each) for each in variants if (mean := each.mean(study.file.metric)) is not None]
    return [standing for _, standing in sorted(merits, key=lambda pair: -pair[0])]
