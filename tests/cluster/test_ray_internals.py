"""What `ray_internals` relies on. One of these fails when an upgrade of Ray moves a private name or changes its use."""

import contextlib
import inspect
import os
import pkgutil
import re
from importlib.metadata import requires, version
from pathlib import Path

import pytest
import ray

import nextstop
from nextstop.cluster import ray_internals


@pytest.mark.parametrize(
    ("owner", "text"),
    [
        ("ray._private.services", "ray_constants.ENABLE_RAY_CLUSTER"),
        ("ray._private.services:canonicalize_bootstrap_address", '"auto"'),
        ("ray._private.services:get_node_to_connect_for_driver", "timeout_seconds"),
        ("ray._private.grpc_utils:init_grpc_channel", "options"),
        ("ray._private.ray_constants", "GLOBAL_GRPC_OPTIONS ="),
        ("ray._private.worker:init", '"_temp_dir"'),
        ("ray._private.worker", "print_to_stdstream, ignore_prefix="),
        ("ray.autoscaler.v2.sdk:get_cluster_status", "gcs_address: str, timeout: int"),
        ("ray._private.node:Node", "self.all_processes"),
        ("ray._common.constants", '"__internal_head__"'),
        ("ray.rllib.core.learner.learner_group:LearnerGroup.__init__", "_get_backend_config(learner_class)"),
        ("ray.tune.trainable.trainable:Trainable.__init__", "self._setup_logdir()"),
        ("ray.tune.trainable.trainable:Trainable._setup_logdir", "if self._storage:"),
        ("ray.serve.context:_get_global_client", "raise_if_no_controller_running"),
        ("ray.serve._private.client:ServeControllerClient", "self._controller.get_serve_instance_details.remote("),
        ("ray.serve._private.client:ServeControllerClient", "def http_config"),
        ("ray.serve.handle:DeploymentHandle.options", "_by_reference"),
        ("ray.serve._private.proxy_state:ProxyStateManager", 'node_id=f"fallback-{node_id}"'),
    ],
)
def test_ray_still_has_and_uses_the_private_name(owner, text):
    assert text in inspect.getsource(pkgutil.resolve_name(owner))


def test_rays_core_still_reads_the_raylets_id_from_the_environment():
    (name,) = ray_internals.raylet_pid_override()
    assert name.removeprefix("RAY_").encode() in Path(ray._raylet.__file__).read_bytes()


def test_what_needs_no_running_ray_works():
    with contextlib.ExitStack() as stack:
        ray_internals.reread_environment(stack)
        ray_internals.log_worker_output(stack)
    assert 1 <= ray_internals.cpus_here() <= os.cpu_count()


@pytest.mark.parametrize("library", ["ray", "numba"])
def test_it_is_pinned_and_only_one_module_imports_its_private_names(library):
    assert any(each.startswith(library) and f"=={version(library)}" in each for each in requires("nextstop"))
    root, private = Path(nextstop.__file__).parents[2], re.compile(rf"\b{library}(\.\w+)*(\.| import )(_[a-z]|core\b)")
    sources = (path for folder in ("platform", "rllib_ext", "serve") for path in (root / folder).rglob("*.py"))
    users = {path.stem for path in sources if private.search(path.read_text().replace("rllib.core", "rllib"))}
    assert users <= {f"{library}_internals"}
