"""`ray up cluster-local.yaml`, from a laptop, on a head and a worker."""

import contextlib
import json
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import yaml
from ray.autoscaler._private.util import prepare_config

from machines import CHECKOUT, HOME, SUBNET, USER, Machine
from waiting import wait_for

# Python runs this in every process on the machines. It refuses, and notes, any use of an address beyond them.
_GUARD = f"""
import os, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    here = None, "", "localhost", "127.0.0.1", "127.0.1.1", "0.0.0.0", "::", "::1", os.uname().nodename
    if host not in here and not str(host).startswith("{SUBNET}."):
        with open("{HOME}/outside.log", "a") as log:
            print(host, file=log)
        raise OSError("not on this network")

sys.addaudithook(guard)
"""
# In place of a new virtual environment: the one that runs the tests, with the code of this checkout.
_SOURCES = ":".join([f"{HOME}/guard", *(str(CHECKOUT / each) for each in ("platform", "rllib_ext", "serve"))])
_ACTIVATE = f"export PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH PYTHONPATH={shlex.quote(_SOURCES)}"
_INSTALL = (
    f"mkdir -p ~/nextstop/.venv/bin && cd ~/nextstop && echo {shlex.quote(_ACTIVATE)} > .venv/bin/activate && "
    f"ln -sf {shlex.quote(str(Path(sys.executable).with_name('pip')))} .venv/bin && cp versions.txt installed-with.txt"
)


class Cluster(NamedTuple):
    laptop: Machine
    head: Machine
    worker: Machine

    def ray(self, command, arguments=""):
        """The line that a user types on the laptop."""
        return f"cd {shlex.quote(str(CHECKOUT))} && exec ray {command} ~/cluster.yaml {arguments}"


@contextlib.contextmanager
def launched():
    """It ends with its namespaces, never by `ray down`: that runs `ray stop`, which ends processes by their names."""
    with contextlib.ExitStack() as stack:
        machines = (Machine(name, number) for number, name in enumerate(Cluster._fields, 1))
        laptop, head, worker = cluster = Cluster(*(stack.enter_context(contextlib.closing(each)) for each in machines))
        laptop.connect(head, worker)
        laptop.run("ssh-keygen -q -t ed25519 -N '' -f key")
        (laptop.home / ".bashrc").write_text(_ACTIVATE)
        for machine in cluster:
            (machine.home / "guard").mkdir()
            (machine.home / "guard" / "sitecustomize.py").write_text(_GUARD)
            (machine.home / "outside.log").touch()
        # As in cluster.yaml the head offers no CPU, so whatever needs one must cross the network.
        for node, cpus in (head, 0), (worker, 3):
            resources = json.dumps({"CPU": cpus, "GPU": 0})
            (node.home / ".bashrc").write_text(f"export RAY_OVERRIDE_RESOURCES='{resources}'\n")
            node.admit((laptop.home / "key.pub").read_text())

        config = yaml.safe_load((CHECKOUT / "cluster-local.yaml").read_text())
        config["provider"] |= {"head_ip": head.address, "worker_ips": [worker.address]}
        config["auth"] = {"ssh_user": USER, "ssh_private_key": "~/key"}
        for commands in "head_setup_commands", "worker_setup_commands":
            config[commands] = [_INSTALL if "pip install" in each else each for each in config[commands]]
        assert "ray stop" not in json.dumps(prepare_config(config))
        (laptop.home / "cluster.yaml").write_text(yaml.safe_dump(config))

        laptop.run(cluster.ray("up", "--yes"))
        wait_for(
            lambda: any("raylet/raylet" in title for title in worker.titles()),
            seconds=240,
            context=lambda: head.run("tail -n 40 /tmp/ray/session_latest/logs/monitor.*"),
        )
        yield cluster
