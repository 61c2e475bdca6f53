"""What may be resumed, and what may be replaced."""

import numpy as np
import pytest

from nextstop.errors import NextstopError
from nextstop.tuning.journal import open_journal

GRID = {"grid": {"graph.window": [10, 20, 30]}, "samples": 2}


@pytest.fixture
def reopen(study_of, ended, city, tmp_path):
    """Opens a study again that has ended its second trial only, and gives the trials that are still to run."""

    def missing(study=None, checkins=city, words=None, resume=True, force=False):
        with open_journal(tmp_path / "out", study or study_of(GRID), checkins, words or {}, resume, force) as journal:
            return journal.missing

    with open_journal(tmp_path / "out", study_of(GRID), city, {}, resume=True, force=False) as journal:
        journal.add(ended(study_of(GRID), 2, 0.5))
        with pytest.raises(NextstopError, match="is running"):
            missing()
    return missing


def test_ended_trials_are_kept_unless_the_study_is_replaced(reopen, study_of):
    assert reopen(resume=False, force=True) == [1, 2]
    assert reopen() == [1]
    assert reopen(study_of(GRID, samples=3)) == [1, 3]
    with pytest.raises(NextstopError, match="Add --resume"):
        reopen(resume=False)


def test_only_the_same_study_on_the_same_data_is_resumed(reopen, study_of, city):
    others = {
        "another study": {"study": study_of(GRID | {"metric": "acc@1"})},
        "other settings": {"study": study_of(GRID, settings={"seed": 1})},
        "other check-ins": {"checkins": city[:-1]},
        "other word vectors": {"words": {"cafe": np.ones(3, np.float32)}},
    }
    for message, arguments in others.items():
        with pytest.raises(NextstopError, match=message):
            reopen(**arguments)


def test_a_result_is_replaced_only_by_force(reopen, tmp_path):
    (tmp_path / "out" / "report.html").touch()
    for resume in False, True:
        with pytest.raises(NextstopError, match="--force"):
            reopen(resume=resume)
    assert reopen(force=True) == [1]
    (tmp_path / "out" / "journal.json").write_text("{")
    with pytest.raises(NextstopError, match="cannot be read"):
        reopen(force=True)
    (tmp_path / "out" / "journal.json").unlink()  # so the report is another command's
    with pytest.raises(NextstopError, match="earlier result"):
        reopen()
