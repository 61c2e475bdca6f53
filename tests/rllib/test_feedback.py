import numpy as np

from builders import ids
from nextstop.numerics.determinism import one_thread
from nextstop.storage import read_model
from nextstop_rllib.feedback import with_feedback


def test_rllib_learns_the_same_feedback_head_from_stored_lists_as_one_process_did_online(model, saved_run):
    for number in range(200):
        answer = model.recommend(f"user-{number % 40}", 5, at="2025-01-27T12:30", suggest=True)
        model.feedback(answer["list_id"], shown=ids(answer), tapped=[each for each in ids(answer) if "1" in each])
    online = model._agent.to_model()
    with one_thread():
        again = with_feedback(read_model(saved_run), model._agent.graph, online.given_lists).snapshot.feedback
    assert again.lists == online.snapshot.feedback.lists
    assert again.weights["updates"] > 0
    for name, weight in online.snapshot.feedback.weights.items():
        np.testing.assert_allclose(again.weights[name], weight, atol=1e-5)
