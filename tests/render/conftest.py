"""The replay page in headless Chromium. With its path in JAXSIM_CHROMIUM, nothing is skipped."""

import os
import shutil

import pytest

from .tabs import wait_for_step

LOCAL = "file:", "blob:"


@pytest.fixture(scope="package")
def browser():
    if not (path := os.environ.get("JAXSIM_CHROMIUM")):
        pytest.importorskip("playwright")
        if not (path := shutil.which("chromium")):
            pytest.skip("there is no chromium on PATH, and JAXSIM_CHROMIUM is not set")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser, request):
    """A tab that fails the test on any error, dialog, or request but for the page itself."""
    device = getattr(request, "param", {"viewport": {"width": 900, "height": 600}})
    tab, faults = browser.new_page(**device, offline=True), []
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: faults.append(dialog.message))
    tab.on("request", lambda sent: sent.url.startswith(LOCAL) or faults.append(sent.url))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture
def show(tab, tmp_path):
    def show(recording):
        recording.export(tmp_path / "page.html")
        tab.goto((tmp_path / "page.html").as_uri())
        wait_for_step(tab, 0)

    return show
