import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import lacking

PATIENCE_MILLISECONDS = 60_000


# No wider than a module: while Playwright runs, nothing else can start an event loop.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        lacking("the console's tests need chromium")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        options = ["--no-proxy-server", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=program, args=options)


@pytest.fixture
def page(browser):
    """The test fails if a script throws, opens an alert, or asks for anything off loopback."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        page, mishaps = context.new_page(), []
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or mishaps.append(r.url))
        yield page
    assert mishaps == []
