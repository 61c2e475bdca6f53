import functools
import json
import os
import subprocess
import sys
from collections import defaultdict

import numba
import pytest

from builders import FORMATS, experience_of, quick_config
from nextstop import Recommender
from nextstop.config import preset_names
from nextstop.learning import Agent
from nextstop.numerics.kernels import direct, kernel


def layout_of(type_):
    """All of a type that compiled code relies on."""
    if isinstance(type_, numba.types.BaseTuple):
        return tuple(map(layout_of, type_))
    return (type_.dtype, type_.ndim, type_.layout) if isinstance(type_, numba.types.Array) else type_


@pytest.fixture
def calls(monkeypatch):
    """The types that each direct kernel is called with."""
    seen, code = defaultdict(set), direct(kernel(lambda: 0)).__code__

    def noting(function):
        def call(*arguments):
            seen[function.__module__, function.__name__].add(tuple(layout_of(numba.typeof(each)) for each in arguments))
            return function(*arguments)

        return functools.update_wrapper(call, function)

    for module in [module for name, module in sys.modules.items() if name.startswith("nextstop.")]:
        for name, value in list(vars(module).items()):
            if getattr(value, "__code__", None) is code:
                monkeypatch.setattr(module, name, noting(value))
    return seen


def test_a_direct_kernel_always_gets_the_same_types(calls, city, model):
    models = [model, *(Recommender.load(run) for run in FORMATS.glob("run-*"))]
    for preset, settings in [("nextstop", {"query_time": False}), *((name, {}) for name in preset_names())]:
        agent = Agent.untrained(quick_config(preset, block=16, discovery__first_fit=16, **settings))
        Recommender(agent).recommend("stranger", at=1_700_000_000)
        experience_of(agent, city[:40], scored_from=30)
        models.append(Recommender(agent))
    for each in models:
        each.check_in("user-1", "new", 1_750_000_000, latitude=45, longitude=9, category="Zoo")
        each.erase("user-2")
        each._agent.to_model()
        for options in (
            {},
            {"near": (45, 9), "radius_km": 3, "category": "Zoo", "k": 300},
            {"new_only": True},
            {"suggest": True, "exclude": ["new"], "at": 1_750_000_100},
            {"among": ["new"], "near": "45,9", "near_km": 1},
        ):
            for user in "user-1", "stranger":
                each.recommend(user, **options)
    assert len(calls) >= 10
    assert {name: len(types) for name, types in calls.items()} == dict.fromkeys(calls, 1)


def test_without_the_jit_the_answers_are_the_same(saved_run):
    code = f"""
import json
from nextstop import Recommender

model = Recommender.load({str(saved_run)!r})
model.check_in("user-1", "new", 1_738_000_000, latitude=45.1, longitude=9.4, category="Zoo")
model.erase("user-2")
filters = {{}}, {{"near": (45.1, 9.4), "radius_km": 3}}, {{"new_only": True}}
answers = [model.recommend(user, at=1_738_001_000, **each) for user in ("user-1", "stranger") for each in filters]
scores = [{{each["poi_id"]: each["score"] for each in answer["recommendations"]}} for answer in answers]
"""
    exec(code, compiled := {})
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", f"{code}print(json.dumps(scores))"]
    interpreted = json.loads(subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}))
    assert all(interpreted)
    assert interpreted == [pytest.approx(each, rel=1e-3) for each in compiled["scores"]]
