import numpy as np
import pytest

from nextstop.graph.schema import NONE
from nextstop.policy.candidate_sample import sample_candidates


def sampled(logits, truth, action, candidates=100):
    """Many draws for one row."""
    count, logits = 4000, np.where(np.arange(100) < candidates, logits, -np.inf)
    lots = np.random.default_rng(0).random(count)
    sample = sample_candidates(np.tile(logits, (count, 1)), np.full(count, truth), np.full(count, action), 24, lots)
    return sample._asdict() | {"mask": sample.columns < candidates}, sample.columns


@pytest.mark.parametrize("candidates", [100, 60, 20, 5])
def test_the_weighted_sample_sums_to_what_all_candidates_do(candidates):
    logits, later = np.random.default_rng(1).normal(size=(2, 100))  # as they were acted on, and as they are by now
    sample, columns = sampled(logits, 3, 4, candidates)
    sums = (np.exp(later[columns] + sample["log_weights"]) * sample["mask"]).sum(1)
    assert sums.mean() == pytest.approx(np.exp(later[:candidates]).sum(), rel=0.02)
    assert {len(set(row)) for row in columns.tolist()} == {24}


def test_the_truth_the_action_and_the_best_are_always_in_it_for_themselves_alone():
    sample, columns = sampled(-np.arange(100.0), 77, 55)
    assert (np.sort(columns[:, :16]) == [*range(14), 55, 77]).all()
    assert not sample["log_weights"][:, :16].any()
    assert (columns[0, sample["truth"][0]], columns[0, sample["action"][0]]) == (77, 55)
    assert (sampled(-np.arange(100.0), NONE, 0)[0]["truth"] == NONE).all()
