"""Requests to one server: their paths, their retries and their errors."""

import ipaddress
import time
from typing import IO, Any
from urllib.parse import quote

import httpx

from reidserve.errors import ReidError
from reidserve.records.detection import Detection

_FIRST_PAUSE_SECONDS = 0.5
_KEEP_ALIVE_SECONDS = 30
"""Under a load balancer's usual 60 s, so that no request is sent on a closing connection."""

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_TEMPORARY_STATUSES = (408, 502, 503, 504)
"""Statuses worth a retry, which may reach another server, or this one after its restart."""
_NEVER_BEGUN = ("stalled", "not-ready", "weights-unavailable")
"""Problem types with which the server refuses before doing any work, so a retry is safe."""
_SEVERAL_PEOPLE = "several-people"
_MAY_BE_DONE = "Check whether the call took effect."


class ServiceError(ReidError):
    """The service could not be reached, refused a call, or did not complete a job."""

    def __init__(self, message: str, status: int | None = None, kind: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, if the server refused."""
        self.kind = kind
        """The end of the problem's `type`, such as `not-found`."""


class SeveralPeopleError(ServiceError):
    """A probe is a photo of several people. Send it again with the box of one of them."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"], problem["status"], _SEVERAL_PEOPLE)
        self.file_index: int = problem["file_index"]
        """Which of the probe's files it is, from 0."""
        self.people = [Detection.of(person) for person in problem["people"]]
        """From left to right."""


def parse_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise ReidError(f"{url!r} is no server's address. Write it as http://HOST:PORT.")
    return parsed


def is_loopback(url: httpx.URL) -> bool:
    try:
        return ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"


def escaped(name: str) -> str:
    """Percent-encode a name for a URL's path. Dots are encoded too, so that `..` stays a name."""
    if not name:
        raise ReidError("A name or an id is empty. Give one.")
    return quote(name, safe="").replace(".", "%2E")


def route(*segments: str) -> str:
    """A path of the API. The server decodes a path before routing it, so `/` cannot be escaped."""
    for segment in segments:
        if "/" in segment:
            raise ReidError(f"{segment!r} holds '/', which no gallery's name or id can. Check it.")
    return "/".join(["/v1", *map(escaped, segments)])


class Connection:
    """Sends requests, and retries one only where its work cannot be done twice."""

    def __init__(
        self,
        url: str,
        api_key: str,
        *,
        retries: int = 3,
        busy_seconds: float = 300,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        if not api_key or not api_key.isprintable() or api_key != api_key.strip():
            raise ReidError("The API key is empty, or has a line break or spaces around it.")
        address = parse_url(url)
        self._retries, self._busy_seconds = retries, busy_seconds
        self.http = httpx.Client(
            base_url=address,
            headers={b"Authorization": f"Bearer {api_key}".encode()},
            # An upload or a first search takes as long as it takes, so only connecting is timed.
            timeout=httpx.Timeout(None, connect=10),
            limits=httpx.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS),
            trust_env=not is_loopback(address),  # HTTP_PROXY would take a local key elsewhere.
            transport=transport,
        )

    def _send(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = True,
        sink: IO[bytes] | None = None,
        **options: Any,
    ) -> httpx.Response:
        """The successful response. With a `sink`, its body is streamed there."""
        failures, waited, may_be_done = 0, 0.0, False
        while True:
            try:
                response = self._attempt(method, path, sink, options)
            except httpx.TransportError as error:
                may_be_done |= not isinstance(error, _NEVER_SENT)
                if may_be_done and not repeatable:
                    raise self._unanswered(error, _MAY_BE_DONE) from error
                if failures == self._retries:
                    raise self._unanswered(error, "Is `reid serve` running there?") from error
                time.sleep(_FIRST_PAUSE_SECONDS * 2**failures)
                failures += 1
                continue
            deleted_before = may_be_done and method == "DELETE" and response.status_code == 404
            if response.is_success or deleted_before:
                return response
            refusal, pause = _refusal(response), _retry_after(response)
            if refusal.status == 429 and waited + pause <= self._busy_seconds:
                time.sleep(pause)
                waited += pause
                continue
            if refusal.status not in _TEMPORARY_STATUSES:
                raise refusal
            may_be_done |= refusal.kind not in _NEVER_BEGUN
            if may_be_done and not repeatable:
                message = f"{str(refusal).removesuffix(_MAY_BE_DONE).rstrip()} {_MAY_BE_DONE}"
                raise ServiceError(message, refusal.status, refusal.kind)
            if failures == self._retries or pause > self._busy_seconds:
                raise refusal
            time.sleep(max(pause, _FIRST_PAUSE_SECONDS * 2**failures))
            failures += 1

    def _attempt(
        self, method: str, path: str, sink: IO[bytes] | None, options: dict[str, Any]
    ) -> httpx.Response:
        with self.http.stream(method, path, **options) as response:
            if sink and response.is_success:
                sink.seek(0)
                sink.truncate()
                sink.writelines(response.iter_bytes())
            else:
                response.read()
        return response

    def _unanswered(self, error: httpx.TransportError, remedy: str) -> ServiceError:
        cause = str(error).rstrip(".") or type(error).__name__
        return ServiceError(f"{self.http.base_url} did not answer ({cause}). {remedy}")


def _retry_after(response: httpx.Response) -> int:
    seconds = response.headers.get("retry-after", "")
    return max(1, int(seconds)) if seconds.isdecimal() else 1


def _refusal(response: httpx.Response) -> ServiceError:
    status = response.status_code
    if response.headers.get("content-type") != "application/problem+json":
        remedy = "No server behind it answered." if status >= 502 else "Check the address."
        return ServiceError(f"{response.url} answered {status}. {remedy}", status)
    problem = response.json()
    if (kind := problem["type"].rpartition(":")[2]) == _SEVERAL_PEOPLE:
        return SeveralPeopleError(problem)
    return ServiceError(problem["detail"], status, kind)
