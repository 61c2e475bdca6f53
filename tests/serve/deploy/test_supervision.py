"""When the command gives the service up, by Serve's reports. `test_outages.py` has real processes die."""

from types import SimpleNamespace as Record

import pytest

from nextstop.errors import NextstopError
from nextstop_serve.deploy.supervision import Outages

MESSAGE = "A replica failed to start. Error:\nTraceback:\n  ...\nnextstop.errors.NextstopError: There is no run.\n"


def report(proxy="HEALTHY", status="RUNNING", **states):
    replicas = [Record(replica_id=name, state=state) for name, state in (states or {"first": "RUNNING"}).items()]
    keeper = Record(name="Keeper", replicas=replicas, target_num_replicas=1, message=MESSAGE)
    application = Record(status=status, deployments={"Keeper": keeper})
    return Record(proxies={"head": Record(status=proxy)}, applications={"nextstop": application})


def follow(*reports, every_s):
    outages = Outages("nextstop")
    for number, each in enumerate(reports):
        outages.check(each, number * every_s)


def test_a_slow_start_is_waited_for_with_one_warning(caplog):
    follow(*[report(second="STARTING")] * 10, report(second="RUNNING"), every_s=60)
    assert caplog.messages == ["Serve is still trying to start the deployment Keeper again."]


def test_outages_that_end_do_not_add_up():
    lives = [[report("STARTING", **{name: "STARTING"}), report(**{name: "RUNNING"})] for name in "abcdef"]
    follow(*(each for life in lives for each in life), every_s=30)


@pytest.mark.parametrize(
    ("reports", "cause"),
    [
        ([report(a="STARTING"), report(b="STARTING"), report(b="STOPPING")], r"Keeper again\. There is no run\.$"),
        ([report(a="STARTING")] * 62, "cannot start the deployment Keeper"),
        ([report("UNHEALTHY"), report("STARTING"), report("STARTING")], "HTTP proxy"),
        ([report(status="DELETING")], "removed the application"),
        ([Record(applications={})], "removed the application"),
    ],
)
def test_what_will_not_recover_is_named(reports, cause):
    follow(*reports[:-1], every_s=30)
    with pytest.raises(NextstopError, match=cause):
        follow(*reports, every_s=30)
