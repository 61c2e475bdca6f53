"""The cluster files as Ray reads them, with no cloud."""

import importlib.metadata
import subprocess
import tomllib

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.autoscaler.v2.instance_manager.config import AutoscalingConfig

from machines import CHECKOUT

COMMANDS = (
    "initialization_commands",
    "setup_commands",
    "head_setup_commands",
    "worker_setup_commands",
    "head_start_ray_commands",
    "worker_start_ray_commands",
)
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())


def read(name):
    return yaml.safe_load((CHECKOUT / name).read_text())


@pytest.fixture(params=["cluster.yaml", "cluster-local.yaml"])
def either(request):
    return read(request.param)


@pytest.fixture
def aws():
    return prepare_config(read("cluster.yaml"))


def test_ray_accepts_it_and_adds_no_command_of_its_own(either):
    validate_config(prepare_config(either))
    assert set(COMMANDS) <= set(either)


def test_it_uploads_what_an_installation_needs_and_nothing_else(either):
    sources = PROJECT["tool"]["setuptools"]["packages"]["find"]["where"]
    needed = *sources, "tune_configs", "pyproject.toml", "constraints.txt", PROJECT["project"]["readme"], "LICENSE"
    assert either["file_mounts"] == {f"~/nextstop/{name}": name for name in needed}
    assert all((CHECKOUT / name).exists() for name in needed)


def test_every_kind_of_node_installs_this_checkout_and_so_its_ray(either):
    autoscaler = AutoscalingConfig(either, skip_content_hash=True)
    setups = map(autoscaler.get_worker_setup_commands, autoscaler.get_config("available_node_types"))
    for commands in autoscaler.get_head_setup_commands(), *setups:
        (install,) = (each for each in commands if "pip install" in each)
        assert "cd ~/nextstop " in install
        assert "pip install --constraint constraints.txt --constraint versions.txt --editable " in install
    assert f"ray[rllib,serve,tune]=={importlib.metadata.version('ray')}" in PROJECT["project"]["dependencies"]


def test_ray_needs_a_token_keeps_its_files_private_and_reports_nothing(either):
    head, worker = either["head_start_ray_commands"][-1], either["worker_start_ray_commands"][-1]
    assert either["auth_mode"] == "token"
    assert all(each.startswith("umask 077;") and "--disable-usage-stats" in each for each in (head, worker))
    assert "--dashboard-host=127.0.0.1" in head
    assert "RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:" in head


def test_other_rays_on_the_users_machines_are_left_running():
    assert "ray stop" not in str(prepare_config(read("cluster-local.yaml")))


def test_no_port_is_opened_beyond_the_ssh_of_rays_own_security_group(aws):
    assert "security_group" not in aws["provider"]
    for kind in aws["available_node_types"].values():
        assert not {"SecurityGroupIds", "NetworkInterfaces", "LaunchTemplate"} & set(kind["node_config"])


def test_cpu_and_gpu_workers_come_on_demand_and_go_when_idle(aws):
    kinds = dict(aws["available_node_types"])
    assert "GPU" not in kinds.pop(aws["head_node_type"])["resources"]
    assert sorted(kind["resources"].get("GPU", 0) for kind in kinds.values()) == [0, 1]
    assert all(kind["min_workers"] == 0 < kind["max_workers"] for kind in kinds.values())
    assert aws["max_workers"] == sum(kind["max_workers"] for kind in kinds.values())
    assert "--autoscaling-config" in aws["head_start_ray_commands"][-1]
    assert aws["idle_timeout_minutes"] <= 10
    assert aws["provider"]["cache_stopped_nodes"] is False


def test_a_profile_for_the_head_goes_to_no_worker():
    text = (CHECKOUT / "cluster.yaml").read_text().replace("# IamInstanceProfile", "IamInstanceProfile")
    kinds = prepare_config(yaml.safe_load(text))["available_node_types"]
    assert [name for name, kind in kinds.items() if "IamInstanceProfile" in kind["node_config"]] == ["head"]


def test_every_disk_is_encrypted(aws):
    for kind in aws["available_node_types"].values():
        assert [disk["Ebs"]["Encrypted"] for disk in kind["node_config"]["BlockDeviceMappings"]] == [True]


def mounting(aws, volumes="vol-0a1", blkid=0, mounted=False, stopped=""):
    """The exit status of the head's first command, and what it asks of stand-ins for `aws` and `sudo`."""
    stand_ins = f"""
        mountpoint() {{ return {int(not mounted)}; }}
        aws() {{ echo "aws $*" >&2; [ $2 != describe-volumes ] || echo '{volumes}'
            [ $2 != describe-instances ] || echo {stopped}; }}
        sudo() {{ echo "$*" >&2; [ $1 != blkid ] || return {blkid}; }}
    """
    script = f"{stand_ins}\ntrue && ({aws['head_start_ray_commands'][0]})"  # as Ray wraps it
    variables = {"PATH": "/nonexistent", "USER": "ubuntu", "RAY_CLOUD_INSTANCE_ID": "i-0b2"}
    done = subprocess.run(["/bin/bash", "-c", script], env=variables, capture_output=True, text=True)
    return done.returncode, done.stderr


def test_the_head_mounts_an_encrypted_private_volume_where_the_service_keeps_its_state(aws):
    status, calls = mounting(aws)
    assert status == 0
    assert "Name=encrypted,Values=true" in calls
    assert "attach-volume --volume-id vol-0a1 --instance-id i-0b2" in calls
    assert calls.endswith("_vol0a1 /data\nchown ubuntu: /data\nchmod 700 /data\n")
    assert read("serve/config.yaml")["applications"][0]["args"]["state"].startswith("/data/")
    assert mounting(aws, mounted=True) == (0, "")


@pytest.mark.parametrize(
    ("blkid", "is_formatted", "is_mounted"), [(0, False, True), (2, True, True), (8, False, False)]
)
def test_only_a_blank_volume_is_formatted(aws, blkid, is_formatted, is_mounted):
    status, calls = mounting(aws, blkid=blkid)
    assert ("mkfs" in calls, "\nmount " in calls, status == 0) == (is_formatted, is_mounted, is_mounted)


def test_the_volume_is_taken_from_a_head_that_was_stopped_and_from_no_other(aws):
    status, calls = mounting(aws, stopped="i-0c3")
    assert status == 0
    assert calls.index("detach-volume --volume-id vol-0a1 --instance-id i-0c3") < calls.index("wait volume-available")
    assert "detach" not in mounting(aws)[1]


@pytest.mark.parametrize("volumes", ["", "vol-0a1\tvol-0a2"])
def test_without_exactly_one_data_volume_the_head_does_not_start(aws, volumes):
    status, calls = mounting(aws, volumes)
    assert (status, "exactly one" in calls, "attach-volume" in calls) == (1, True, False)
