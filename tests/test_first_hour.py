"""The manual's examples, outside the checkout. NEXTSTOP_ENV names the virtual environment to try: in CI, a wheel's."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest

from nextstop.checkins.synthetic import synthetic_city
from ports import free_port

pytestmark = pytest.mark.long
CHECKOUT = Path(__file__).parents[1]
ENVIRONMENT = Path(os.environ.get("NEXTSTOP_ENV", sys.prefix))


def examples(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (CHECKOUT / page).read_text(encoding="utf-8"))


def shell(folder, script, **options):
    command = ["bash", "-ec", f"source .venv/bin/activate\n{script}"]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, **options)


def output(folder, script, stdin=""):
    with shell(folder, script, stdin=subprocess.PIPE) as process:
        printed = process.communicate(stdin)[0]
    assert process.returncode == 0, script
    return printed


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the file, the user and the place that the examples name."""
    folder, city = tmp_path_factory.mktemp("first-hour"), synthetic_city(users=30, places=80, days=14)
    (folder / ".venv").symlink_to(ENVIRONMENT)
    city.replace({"user_id": {"user-1": "470"}, "poi_id": {city["poi_id"].mode()[0]: "635"}}).to_csv(
        folder / "checkins.csv", index=False
    )
    return folder


@pytest.fixture(scope="module")
def readme(folder):
    """What the README's commands print up to the last, which serves; and that one."""
    (script,) = (each for each in examples("README.md", "sh") if "checkins.csv" in each)
    *lines, serve = script.splitlines()
    return output(folder, "\n".join(lines)), serve


def test_the_installation_has_every_file_of_the_source(folder):
    names = "nextstop", "nextstop_cli", "nextstop_rllib", "nextstop_serve"
    program = f"from importlib.util import find_spec\nfor name in {names}: print(find_spec(name).origin)"
    for package in (Path(line).parent for line in output(folder, "python -", program).splitlines()):
        assert package.is_relative_to(ENVIRONMENT if "NEXTSTOP_ENV" in os.environ else CHECKOUT)
        (source,) = CHECKOUT.glob(f"*/{package.name}")
        files = [path.relative_to(source) for path in source.rglob("*") if "__pycache__" not in path.parts]
        assert [path for path in files if not (package / path).exists()] == []


def test_the_demo_recommends(folder):
    assert re.search(r"(?s)is synthetic.*acc@1.*Half an hour later.*visited", output(folder, "nextstop demo"))
    assert "Plotly.newPlot" in (folder / "runs/demo/report.html").read_text(encoding="utf-8")


def test_the_readme_inspects_trains_and_recommends(readme):
    assert re.search(r"(?s)Users +30.*acc@1.*runs/city.*Score", readme[0])


def test_the_readme_serves_the_page_and_the_examples_of_the_api(folder, readme):
    port = free_port()
    with shell(folder, f"exec {readme[1]} --port {port}") as server:
        try:
            assert server.stdout.readline().startswith("Serving")
            curls = examples("docs/http.md", "sh")[0].replace(":8000", f":{port}")
            answer, receipt = output(folder, f"export no_proxy=localhost\n{curls}").replace("}{", "}\n{").splitlines()
            pages = [
                httpx.get(f"http://127.0.0.1:{port}/{path}", trust_env=False) for path in ("", "page/main.js", "docs")
            ]
        finally:
            server.terminate()
    assert json.loads(answer)["known_user"]
    assert json.loads(receipt) == {"accepted": 1, "duplicates": 0}
    assert [page.status_code for page in pages] == [200] * 3


def test_the_tutorial_leads_from_an_export_to_a_home_screen_and_a_split(tmp_path):
    (header, _), port = examples("docs/tutorial.md", "csv")[0].splitlines(), free_port()
    city = synthetic_city(users=30, places=80, days=14).replace({"user_id": {"user-1": "470"}})
    export = city[["user_id", "poi_id", "timestamp", "latitude", "longitude", "name", "category"]].assign(
        at="2025-02-01"
    )
    export.to_csv(tmp_path / "export.csv", header=header.split(","), index=False)
    (tmp_path / ".venv").symlink_to(ENVIRONMENT)
    inspect, train, serve, again, app = (
        each.replace(":8000", f":{port}") for kind in ("sh", "python") for each in examples("docs/tutorial.md", kind)
    )
    assert re.search(r"(?s)Users +30.*Europe/Rome.*acc@1.*Score", output(tmp_path, inspect + train))
    with shell(tmp_path, f"{serve.replace('nextstop', 'exec nextstop').strip()} --port {port}") as server:
        try:
            assert server.stdout.readline().startswith("Serving")
            assert output(tmp_path, "no_proxy=localhost python -", app).endswith("The next list has neither: True\n")
            assert re.search(r'"arm":"challenger".*second', output(tmp_path, f"export no_proxy=localhost\n{again}"))
        finally:
            server.terminate()


@pytest.mark.usefixtures("readme")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(folder, page):
    program = "\n".join([*examples(page, "python"), "print(len(model.recommend('user-2', k=3)['recommendations']))"])
    assert output(folder, "python -", program).splitlines()[-1] == "3"


@pytest.mark.parametrize("number", range(3))
def test_the_examples_of_rllib_run(folder, number):
    """The first is a sweep, whose two trials must differ."""
    (folder / "example.py").write_text(examples("docs/rllib.md", "python")[number])
    figures = np.ravel(json.loads(output(folder, f"HOME={folder} python example.py").splitlines()[-1]))
    assert len(set(figures)) == len(figures) == (1 if number else 2)
    assert ((figures >= 0) & (figures <= 1)).all()
    if not number:
        assert not list((folder / "ray_results").rglob("error.txt"))
        assert len(list((folder / "ray_results").glob("*/*/events.out.tfevents.*"))) == 2
        assert {path.stat().st_mode & 0o077 for path in (folder / "ray_results").rglob("graph.json")} == {0}


def test_a_bundled_study_runs_with_a_bundled_preset(folder):
    output(folder, "nextstop tune sampling checkins.csv --samples 1 --out study")
    assert "preset: drpr" in (folder / "study/best.yaml").read_text(encoding="utf-8")
    assert "finished" in (folder / "study/trials.csv").read_text(encoding="utf-8")
    assert b"mrr_at_20" in next((folder / "study/tensorboard/trial-1").iterdir()).read_bytes()
