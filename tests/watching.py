"""Running the real program, and noting every process it starts and every address they use."""

import contextlib
import ipaddress
import os
import subprocess
import sys
import time

import psutil

# Python runs this in every process. It refuses, and notes, any use of an address outside the machine.
GUARD = """
import os, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if (event, host) == ("socket.getaddrinfo", "0.0.0.0"):  # to listen on HAProxy's metrics port, which a test checks
        return
    if host not in (None, "localhost", "127.0.0.1", "::1", os.uname().nodename):
        with open(os.environ["OUTSIDE_LOG"], "a") as log:
            print(host, file=log)
        raise OSError("not on this machine")

sys.addaudithook(guard)
"""


class Watched:
    def __init__(self, folder, *arguments, **environment):
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir(exist_ok=True)
        (folder / "sitecustomize.py").write_text(GUARD)
        (folder / "outside.log").touch()
        environment |= {"PYTHONPATH": str(folder), "OUTSIDE_LOG": str(folder / "outside.log"), "HOME": str(self.home)}
        with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
            command = [sys.executable, "-m", "nextstop_cli", *map(str, arguments)]
            self.process = psutil.Popen(
                command,
                cwd=folder,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        self.descendants, self.addresses = set(), set()

    def watch(self, until=lambda: False, timeout_s=400):
        deadline = time.monotonic() + timeout_s
        while self.process.poll() is None and not until():
            if time.monotonic() > deadline:
                self.process.terminate()
                raise TimeoutError(self.stderr)
            with contextlib.suppress(psutil.NoSuchProcess):
                self.descendants.update(self.process.children(recursive=True))
            pids = {self.process.pid, *(each.pid for each in self.descendants)}
            for socket in psutil.net_connections():
                if socket.pid in pids:
                    self.addresses.update(end.ip for end in (socket.laddr, socket.raddr) if end)
            time.sleep(0.5)
        return self

    @property
    def stdout(self):
        return (self.folder / "stdout").read_text()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def outside(self):
        """Addresses beyond loopback that a socket had, or that Python code asked for."""
        held = {ip for ip in self.addresses if not ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback}
        return held | set((self.folder / "outside.log").read_text().split())

    def survivors(self):
        def is_alive(process):
            with contextlib.suppress(psutil.NoSuchProcess):
                return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

        return [" ".join(process.cmdline())[:200] for process in self.descendants if is_alive(process)]
