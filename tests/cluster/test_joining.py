"""Which cluster a command joins, and wrong addresses. None of this starts Ray."""

import socket
import time

import pytest

from nextstop.cluster.session import cluster_address, ray_session
from nextstop.errors import NextstopError


@pytest.mark.parametrize(
    ("given", "variable", "joined"),
    [
        (None, "", None),
        (None, "head:1", "head:1"),
        (None, "local", None),
        ("auto", "", "auto"),
        ("auto", "head:1", "head:1"),
        ("other:2", "head:1", "other:2"),
        ("local", "head:1", None),
    ],
)
def test_the_option_and_ray_address_combine_as_in_ray(monkeypatch, given, variable, joined):
    monkeypatch.setenv("RAY_ADDRESS", variable)
    assert cluster_address(given) == joined


def refusal(address):
    start = time.monotonic()
    with pytest.raises(NextstopError, match="Cannot join Ray") as error, ray_session(address):
        pass
    assert time.monotonic() - start < 30  # Ray alone takes 40 s for each of twenty attempts
    return str(error.value)


@pytest.mark.parametrize("address", ["localhost", "localhost:http", "localhost:70000", "ray://localhost:10001"])
def test_an_address_of_the_wrong_form_is_refused(address):
    assert "not HOST:PORT" in refusal(address)


def test_a_port_without_ray_is_refused_quickly():
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{port.getsockname()[1]}"
        assert "nothing answers" in refusal(address)
        port.listen()
        assert "not the head" in refusal(address)
