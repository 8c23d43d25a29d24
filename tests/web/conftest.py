"""A real server, and headless Chromium that is watched for errors and for other hosts."""

import shutil

import pytest

from reidserve.api.server import background_server
from reidserve.settings import Settings
from tests.web.console import KEY, Console

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="package")
def url(tmp_path_factory):
    settings = Settings(
        host="127.0.0.1",
        port=0,
        data_dir=tmp_path_factory.mktemp("console"),
        database_url=None,
        api_key=KEY,
        worker_niceness=0,
    )
    with background_server(settings) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs Chromium on PATH, such as Debian's package chromium")
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the package playwright")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def console(browser, url):
    with browser.new_context() as context:
        opened = Console(context.new_page(), url)
        yield opened
    assert opened.alerts == []
    assert opened.errors == []
    assert [each for each in opened.requests if not each.startswith(f"{url}/")] == []
    assert [each for each in opened.requests if KEY in each] == []
