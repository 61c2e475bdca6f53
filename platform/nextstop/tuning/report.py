"""The results of a study: `best.yaml`, `metrics.json` and `report.html`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nextstop.config import Config
from nextstop.evaluation import Metrics, Task
from nextstop.evaluation.report.pages import embedded, write_report
from nextstop.files.atomic import write_private
from nextstop.tuning import charts
from nextstop.tuning.leaderboard import Standing, ranked
from nextstop.tuning.study import Study
from nextstop.tuning.trials import spelled


@dataclass(frozen=True)
class StudyOutcome:
    study: Study
    task: Task
    standings: Sequence[Standing]  # on the validation slice
    winner: Standing
    held_out: Metrics  # of the winner, and of the counting baselines

    @property
    def best(self) -> Config:
        return self.study.config(self.winner.variant)

    @property
    def headline(self) -> list[str]:
        """The study's metric, then those of its protocol that apply."""
        names = dict.fromkeys([self.study.file.metric, *self.task.headline])
        return [name for name in names if self.winner.mean(name) is not None]

    @property
    def rows(self) -> Sequence[Standing]:
        """The variants for a table: a grid as it was written, and otherwise the best first."""
        return self.standings if self.study.file.grid else ranked(self.study, self.standings)


def write_study(folder: Path, outcome: StudyOutcome) -> None:
    study, winner = outcome.study, outcome.winner
    scored = [each for each in outcome.standings if each.mean(study.file.metric) is not None]
    if study.file.search:
        figures = {key: charts.against(study, scored, winner, key) for key in study.keys}
        figures["progress"] = charts.progress(study, scored)
    else:
        draw = charts.ternary if study.file.simplex else charts.curve if study.is_a_curve else charts.bars
        figures = {metric: draw(scored, winner, metric) for metric in outcome.headline}
    write_private(folder / "best.yaml", outcome.best.to_yaml().encode())
    write_report(
        folder,
        outcome.held_out,
        "tuning/study",
        title=f"Study: {study.name}",
        study=study,
        outcome=outcome,
        statuses=Counter(trial.status for each in outcome.standings for trial in each.trials),
        figures={name: embedded(figure, f"chart-{i}") for i, (name, figure) in enumerate(figures.items())},
        spelled=spelled,
    )
