"""The API's description in a browser, behind a proxy that serves it under a sub-path."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest


@pytest.fixture
def proxied(url):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/reid/"):
                self.send_error(404)
                return
            response = httpx.get(url + self.path.removeprefix("/reid"))
            self.send_response_only(response.status_code)
            for header in response.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(response.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        yield f"http://127.0.0.1:{proxy.server_port}/reid"
        proxy.shutdown()


def test_the_page_loads_and_calls_the_api_from_nowhere_but_the_sub_path(browser, proxied):
    with browser.new_context() as context:
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.set_default_timeout(300_000)  # Only there to end a hang.
        page.goto(f"{proxied}/docs")
        page.get_by_text("/healthz").click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/healthz") as called:
            page.get_by_role("button", name="Execute").click()
        assert called.value.json() == {"status": "ok"}
    assert errors == []
    assert [each for each in requests if not each.startswith((f"{proxied}/", "data:"))] == []
