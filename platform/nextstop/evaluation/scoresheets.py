"""Several methods' running totals over the same check-ins."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nextstop.evaluation.metrics import Scoresheet
from nextstop.evaluation.predictions import PredictionsFile
from nextstop.evaluation.user_totals import UserTotals
from nextstop.policy import CategorySimilarity, ScoredRows, WordVectors


class Scoresheets:
    """The first method's lists can be kept in a file. Of two methods with one name, only the first is scored."""

    def __init__(self, methods: Sequence[str], word_vectors: WordVectors) -> None:
        self._methods, self._similarity = methods, CategorySimilarity(word_vectors)
        self._predictions: PredictionsFile | None = None
        self.by_user: UserTotals | None = None  # set it to have the first method's figures for each user too
        self.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.write_predictions_to(None)

    def clear(self) -> None:
        """Begin every method's totals again."""
        self.sheets = {name: Scoresheet(self._similarity) for name in self._methods}

    def write_predictions_to(self, path: Path | None) -> None:
        """Finish the file so far, and go on in another."""
        finished, self._predictions = self._predictions, None
        if finished:
            finished.close()
        self._predictions = PredictionsFile(path) if path else None

    def score(self, rows: ScoredRows, was_candidate: NDArray[np.bool_] | None) -> None:
        """Add to the totals. If the first method has candidates, `was_candidate` says where the truth was one."""
        for name, sheet in self.sheets.items():
            earned = sheet.add(rows, method := self._methods.index(name), None if method else was_candidate)
            if self.by_user is not None and not method:
                self.by_user.add(rows.predictions["user_id"].to_pylist(), earned)
        if self._predictions:
            self._predictions.add(rows.predictions)
