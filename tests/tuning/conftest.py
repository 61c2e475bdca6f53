import pytest
import yaml

from nextstop.tuning.study import load_study
from nextstop.tuning.trials import Trial


@pytest.fixture
def study_of(tmp_path):
    """Loads a study from its keys, or from the text of its file."""

    def load(content, *arguments, **options):
        path = tmp_path / "mine.yaml"
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return load_study(path, *arguments, **options)

    return load


@pytest.fixture
def ended():
    """Makes the record of a study's trial. A score of None is a trial that did not finish."""

    def make(study, number, score, variant=None, **fields):
        scores = None if score is None else dict.fromkeys(study.file.metrics, score)
        ending = {"status": "stopped" if score is None else "finished", "seconds": 1.0, "scores": scores} | fields
        return Trial(**dict(study.assignment(number, variant)), **ending)

    return make
