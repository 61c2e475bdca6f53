import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from browsing import listed
from service import service

BROWSERS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
TILE = '<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"/>'


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, BROWSERS)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def client(browser, saved_run, tmp_path_factory):
    with service(saved_run, tmp_path_factory.mktemp("state"), learn=False) as client:
        yield client


@pytest.fixture(scope="module")
def tab(browser):
    """Far from the city's time zone. What it asks of other hosts is noted in `outside`, and never sent."""
    tab = browser.new_page(timezone_id="America/Los_Angeles", has_touch=True)
    tab.set_default_timeout(10_000)
    tab.outside, tab.faults = [], []

    def intercept(route):
        tab.outside.append(route.request)
        route.fulfill(content_type="image/svg+xml", body=TILE)

    tab.context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), intercept)
    tab.on("pageerror", lambda error: tab.faults.append(error.message))
    tab.on("console", lambda message: "Content Security Policy" in message.text and tab.faults.append(message.text))
    return tab


@pytest.fixture
def blank(tab):
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.outside.clear()
    tab.faults.clear()
    yield tab
    tab.unroute_all()
    assert tab.faults == []


@pytest.fixture
def page(blank, client):
    blank.goto("about:blank")
    blank.goto(str(client.base_url))
    listed(blank)
    return blank
