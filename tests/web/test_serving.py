"""The console's files over HTTP."""

import httpx
import pytest


@pytest.mark.parametrize(
    ("path", "kind"), [("/", "text/html"), ("/console/main.js", "text/javascript")]
)
def test_the_files_need_no_key_and_allow_no_other_source(url, path, kind):
    response = httpx.get(url + path)
    assert response.headers["content-type"].startswith(kind)
    rules = [rule.split() for rule in response.headers["content-security-policy"].split(";")]
    assert ["default-src", "'none'"] in rules
    sources = {source for name, *allowed in rules if name.endswith("-src") for source in allowed}
    assert sources == {"'none'", "'self'", "blob:"}


@pytest.mark.parametrize(
    ("path", "status"),
    [("/console/absent.js", 404), ("/console/%2e%2e/console.py", 404), ("/consoles", 401)],
)
def test_nothing_else_is_opened(url, path, status):
    assert httpx.get(url + path).status_code == status
