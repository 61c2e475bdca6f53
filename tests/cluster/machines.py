"""Machines made of Linux namespaces, on a network of their own with no route out.

Each has its own processes, host name, /tmp, /dev/shm and home, all in memory. They share the rest of the disk.
"""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).resolve().parents[2]
USER, HOME = "tester", "/run/home"
SUBNET = "198.51.100"  # reserved for documentation
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_NAMESPACES = "--net", "--pid", "--mount", "--uts", "--ipc"
_NEW_MACHINE = "unshare", *_NAMESPACES, "--kill-child", "--mount-proc"

# The first process. When its input closes, even by the death of pytest, it ends, and the kernel ends all the others.
_BOOT = f"""
set -e
name=$1; shift
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir /run/sshd /run/tmp {HOME}
for kept; do mkdir -p "/run$kept"; mount --bind "$kept" "/run$kept"; done
mount --rbind /run/tmp /tmp
echo '{USER}:*:0:0::{HOME}:/bin/bash' | cat - /etc/passwd > /run/passwd
printf '127.0.0.1 localhost\\n127.0.1.1 %s\\n' $name > /run/hosts  # as Debian writes it
mount --bind /run/passwd /etc/passwd
mount --bind /run/hosts /etc/hosts
hostname $name
ip link set lo up
echo up
read || true
"""


def what_is_missing():
    """Why machines cannot be made here, or None."""
    if os.geteuid():
        return "root"
    for program in "ip", "nsenter", "rsync", "ssh", "ssh-keygen", "sshd", "unshare", "uptime":
        if not shutil.which(program, path=PATH):
            return program
    trial = subprocess.run([*_NEW_MACHINE, "ip", "link", "add", "lan", "type", "bridge"], env={"PATH": PATH})
    return "namespaces with a network bridge" if trial.returncode else None


class Machine:
    def __init__(self, name, number):
        self.name, self.address = name, f"{SUBNET}.{number}"
        needed = {Path(each).resolve() for each in (CHECKOUT, sys.prefix, sys.base_prefix)}
        kept = sorted(each for each in needed if each.is_relative_to("/tmp"))
        self._unshare = psutil.Popen(
            [*_NEW_MACHINE, "bash", "-c", _BOOT, "boot", name, *kept],
            env={"PATH": PATH},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._unshare.stdout.readline() == b"up\n"
        (self._first,) = self._unshare.children()
        self.root = Path(f"/proc/{self._first.pid}/root")  # its files, as seen from here
        self.home = self.root / HOME.lstrip("/")

    def close(self):
        self._unshare.communicate(timeout=60)

    def start(self, command, stdin=subprocess.DEVNULL):
        """A shell command, with the user's `.bashrc`. Its `output` is a file."""
        output = self.root / "run" / f"output-{time.monotonic_ns()}"
        script = f"cd; [ -f .bashrc ] && source .bashrc; {command}"
        with output.open("w") as file:
            process = subprocess.Popen(
                ["nsenter", "--target", str(self._first.pid), *_NAMESPACES, "bash", "-c", script],
                env={"PATH": PATH, "HOME": HOME, "USER": USER, "LANG": "C.UTF-8"},
                stdin=stdin,
                stdout=file,
                stderr=file,
            )
        process.output = output
        return process

    def run(self, command, status=0):
        with self.start(command) as process:
            try:
                process.wait(400)
            finally:
                process.kill()
        assert process.returncode == status, process.output.read_text()
        return process.output.read_text()

    def titles(self):
        """Of its processes. Ray names a process after the actor in it."""
        titles = []
        for path in self.root.glob("proc/[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                titles.append(path.read_text(errors="replace").replace("\0", " ").strip())
        return titles

    @contextlib.contextmanager
    def network(self):
        """Sockets that this thread opens meanwhile are this machine's."""
        setns = ctypes.CDLL(None).setns
        with Path("/proc/thread-self/ns/net").open() as ours, Path(f"/proc/{self._first.pid}/ns/net").open() as its:
            assert setns(its.fileno(), 0) == 0
            try:
                yield
            finally:
                assert setns(ours.fileno(), 0) == 0

    def connect(self, *others):
        """Put this machine and the others on one network."""
        self.run(f"ip link add lan type bridge && ip address add {self.address}/24 dev lan && ip link set lan up")
        for other in others:
            cable = "ip", "link", "add", other.name, "type", "veth", "peer", "lan", "netns", str(other._first.pid)
            subprocess.run(["nsenter", "-t", str(self._first.pid), "--net", *cable], env={"PATH": PATH}, check=True)
            self.run(f"ip link set {other.name} master lan up")
            other.run(f"ip address add {other.address}/24 dev lan && ip link set lan up")

    def admit(self, public_key):
        """Run sshd, for this key alone."""
        (self.home / "admitted").write_text(public_key)
        self.run(
            "ssh-keygen -q -t ed25519 -N '' -f /run/host_key && $(command -v sshd) -f /dev/null -h /run/host_key "
            "-o AuthorizedKeysFile=admitted -o AuthenticationMethods=publickey"
        )
