"""The Dockerfile and the systemd unit. NEXTSTOP_IMAGE names a folder that `dockerfile.py` has filled."""

import configparser
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
import typer

from dockerfile import CHECKOUT, instructions
from nextstop_cli.main import app
from ports import free_port

# As `docker run --read-only --tmpfs /tmp` has it. Of the folders that only root may enter, Python shows.
CONTAINED = """
set -e
image=$1 python=$2 user=$3; shift 3
mount -t tmpfs tmpfs /run
mkdir /run/image /run/python
mount --bind "$image" /run/image
mount --bind "$python" /run/python
mount -t tmpfs -o mode=755 tmpfs /root
mount -t tmpfs tmpfs /tmp
mkdir -p "$image" "$python"
mount --bind -o ro /run/python "$python"
mount --bind -o ro /run/image "$image"
mount --bind /run/image/data "$image/data"
mount -o remount,bind,ro /
cd "$image/data"
exec setpriv --reuid "${user%:*}" --regid "${user#*:}" --clear-groups --no-new-privs "$@"
"""


def test_the_unit_runs_a_valid_command_without_root():
    (unit := configparser.ConfigParser()).read(CHECKOUT / "serve" / "nextstop.service")
    _, name, *arguments = shlex.split(unit["Service"]["ExecStart"])
    assert typer.main.get_command(app).commands[name].make_context(name, arguments).params["keys"] == Path("keys")
    assert unit["Service"]["User"] != "root"


@pytest.mark.long
def test_the_images_steps_give_an_installation_that_an_ordinary_user_trains_and_serves_with():
    if not (root := os.environ.get("NEXTSTOP_IMAGE")) or os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("it needs root, and NEXTSTOP_IMAGE")
    image, port = dict(instructions(root)), free_port()
    variables = dict(pair.split("=") for pair in image["ENV"].split())

    def start(*command, **options):
        contained = "unshare", "--mount", "bash", "-c", CONTAINED, "-", root, sys.base_prefix, image["USER"]
        return subprocess.Popen([*contained, *command], env=variables, text=True, **options)

    assert start("touch", f"{root}/opt/nextstop/written", stderr=subprocess.DEVNULL).wait() != 0
    assert start("sh", "-c", "umask 077; echo app secret > keys").wait() == 0
    assert start(*json.loads(image["ENTRYPOINT"]), "demo", "--out", "runs/city", "--force").wait() == 0
    command = *json.loads(image["ENTRYPOINT"]), *json.loads(image["CMD"]), "--port", str(port)
    with start(*command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline().startswith("Serving")
            assert {each.uids().real for each in psutil.Process(server.pid).children(recursive=True)} == {10001}
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
                asked = client.get("/v1/recommendations?user_id=user-1", headers={"Authorization": "Bearer secret"})
                assert len(asked.json()["recommendations"]) == 10
                assert [client.get(path).status_code for path in ("/v1/status", "/page/leaflet/LICENSE")] == [401, 200]
        finally:
            server.terminate()
    assert server.returncode == 0
    assert list(Path(root, "data").rglob("*.nbi")), "the kernels are kept for the next start"
