"""Which trial comes next. The answer follows from the journal alone, so a resumed study goes on as it would have."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import TPESampler
from ray.tune.search import Searcher
from ray.tune.search.optuna import OptunaSearch

from nextstop.tuning.designs import Variant
from nextstop.tuning.journal import Journal
from nextstop.tuning.study import Study
from nextstop.tuning.study_file import Range
from nextstop.tuning.trials import Trial

_RANDOM_TRIALS = 6  # before Optuna goes by what it has seen


class StudySearcher(Searcher):
    """Hands out the trials that the journal lacks, in their order."""

    def __init__(self, study: Study, journal: Journal) -> None:
        super().__init__()
        self._study, self._journal, self._waiting = study, journal, journal.missing

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        """None tells Tune to ask again later."""
        study, ended, number = self._study, self._journal.trials, self._waiting[0]
        if len(self._journal.missing) - len(self._waiting) >= study.parallel:
            return None
        variant = None
        if study.file.search and number > 1:
            if any(each not in ended for each in study.forerunners(number)):
                return None
            variant = propose(study, number, [ended[each] for each in study.forerunners(number)])
        return {"assignment": study.assignment(self._waiting.pop(0), variant)}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        """Do nothing: the journal is told."""

    def save(self, checkpoint_path: str) -> None:
        """Do nothing: the journal is the state."""


def propose(study: Study, number: int, earlier: Sequence[Trial]) -> Variant:
    """Optuna's choice for a trial. It sees a list's positions, as its own choices cannot be lists."""
    domains = study.file.search
    seed = int(np.random.SeedSequence([study.base.seed, number]).generate_state(1)[0])
    search = OptunaSearch(
        {key: _distribution(study, key, domain) for key, domain in domains.items()},
        metric="merit",
        mode="max",
        sampler=TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS),
    )
    for trial in earlier:
        if all(_holds(domains[key], value) for key, value in trial.variant.items()):  # the first may lie outside
            score = trial.score(study.file.metric)
            search.add_evaluated_point(
                {key: _coded(domains[key], value) for key, value in trial.variant.items()},
                None if score is None else study.merit(score),
                pruned=score is None,  # a failure too: Optuna would learn nothing from one marked as such
                intermediate_values=[study.merit(each) for each in trial.early if each is not None],
            )
    codes = search.suggest(str(number))
    return {key: codes[key] if isinstance(domain, Range) else domain[codes[key]] for key, domain in domains.items()}


def _distribution(study: Study, key: str, domain: Range | list[Any]) -> BaseDistribution:
    if not isinstance(domain, Range):
        return CategoricalDistribution(range(len(domain)))
    if study.is_whole_number(key, domain):
        return IntDistribution(int(domain.low), int(domain.high), log=domain.log)
    return FloatDistribution(domain.low, domain.high, log=domain.log)


def _holds(domain: Range | list[Any], value: Any) -> bool:
    return value is not None and domain.low <= value <= domain.high if isinstance(domain, Range) else value in domain


def _coded(domain: Range | list[Any], value: Any) -> Any:
    return value if isinstance(domain, Range) else domain.index(value)
