import pytest

from nextstop_serve.online.pulse import Pulse
from nextstop_serve.online.replica import Replica
from service import row, service


def test_a_reader_sees_each_beat_of_a_writer_that_may_start_again(tmp_path):
    assert Pulse(tmp_path).value is Pulse(tmp_path / "nowhere", is_writer=True).value is Pulse(None).value is None
    first, reader = Pulse(tmp_path, is_writer=True), Pulse(tmp_path)
    for writer in first, Pulse(tmp_path, is_writer=True):
        before = reader.value
        writer.beat()
        assert before != reader.value == writer.value


@pytest.mark.parametrize("is_beside", [True, False])
def test_a_replica_has_each_write_at_once_and_beside_the_graph_it_asks_only_then(
    saved_run, tmp_path, monkeypatch, is_beside
):
    monkeypatch.setattr("nextstop_serve.online.replica.POLL_S", 600)
    with service(saved_run, tmp_path, learn=False) as client:
        other, asked = client.call(Replica.start(client.graph, tmp_path if is_beside else None)), []
        hear = other.hear_from_graph
        monkeypatch.setattr(other, "hear_from_graph", lambda: asked.append(1) or hear())
        for number in range(3):
            client.check_in(row(f"new-{number}"))
            for _ in range(4):
                assert f"new-{number}" in client.call(other.current()).graph.users
        other.task.get_loop().call_soon_threadsafe(other.task.cancel)
    assert len(asked) == (3 if is_beside else 12)
