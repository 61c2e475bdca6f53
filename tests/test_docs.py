"""The manual says what the code does."""

import doctest
import importlib
import re
import runpy
import shutil
from pathlib import Path

import pytest
import typer

from nextstop_cli.main import app

CHECKOUT = Path(__file__).parents[1]
PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/*.md"))]
WITH_EXAMPLES = [
    path
    for root in ("platform", "rllib_ext", "serve")
    for path in sorted((CHECKOUT / root).rglob("*.py"))
    if b">>>" in path.read_bytes()
]


def text_of(path):
    return path.read_text(encoding="utf-8")


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", text_of(page))
    }


def test_the_configuration_page_is_what_the_config_classes_give():
    page = runpy.run_path(CHECKOUT / "docs" / "make_configuration.py")["page"]()
    assert text_of(CHECKOUT / "docs" / "configuration.md") == page, "run: python docs/make_configuration.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        assert (target := page.parent / (path or page.name)).exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_option_is_in_the_manual():
    manual = " ".join(text_of(page) for page in PAGES if page.name != "CHANGELOG.md")
    commands = typer.main.get_command(app).commands.values()
    options = {name for command in commands for each in command.params for name in each.opts if name.startswith("--")}
    assert "--date-order" in options
    assert options - set(re.findall(r"--[\w-]+", manual)) == set()


def test_each_change_that_contributing_shows_has_its_place_in_the_code():
    files = [*CHECKOUT.glob("platform/nextstop/**/*.py"), CHECKOUT / "tests" / "oracle.py"]
    lines = {line for path in files for line in text_of(path).splitlines()}
    after = re.findall(r"```diff\n (.+)", text_of(CHECKOUT / "CONTRIBUTING.md"))
    assert after
    assert set(after) <= lines


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    files = [
        path.as_posix()
        for root in ("platform", "rllib_ext", "serve", "tests", "benchmarks", "docs")
        for path in (CHECKOUT / root).rglob("*.py")
    ]
    named = set(re.findall(r"`([\w/]+\.py)`", text_of(page))) - {"latest.py"}  # which the reader writes
    assert {name for name in named if not any(file.endswith(f"/{name}") for file in files)} == set()


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_in_docstrings_run(path, saved_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(saved_run, "runs/city")
    module = importlib.import_module(".".join(path.relative_to(CHECKOUT).with_suffix("").parts[1:]))
    failed, tried = doctest.testmod(module, optionflags=doctest.ELLIPSIS)
    assert (failed, tried > 0) == (0, True)
