import numpy as np

from nextstop.numerics.feature_set import take_logs


def test_logs_agree_with_numpys_to_single_precision_and_zero_stays_zero():
    values = np.append(0, np.geomspace(1e-6, 1e15, 5000)).astype(np.float32)
    take_logs(logs := values.copy(), np.full(len(values), 0.1, np.float32))
    np.testing.assert_allclose(logs, np.log1p(values.astype(float) * 10), rtol=5e-7, atol=2e-7)
    assert logs[0] == 0
