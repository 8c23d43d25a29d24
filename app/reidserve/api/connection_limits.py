"""Limits on one connection, so that a stalled client cannot hold resources for long."""

import asyncio
import logging
import socket
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from reidserve.api.problems import problem

logger = logging.getLogger(__name__)

SLOWEST_BYTES_A_SECOND = 500

_LONGEST_HEAD = 2**20
_CHECKS_PER_TIMEOUT = 10
_LONGEST_DRAINED = 256 * 2**20
_LINGER_SECONDS = 1


class BoundedConnection(HttpToolsProtocol):
    """An HTTP connection with the header size limit and the stall timeout that uvicorn lacks.

    Each request has a budget of `stall_seconds`. Time spent waiting for the client is deducted, and
    arriving bytes refill it. So a silent or trickling client is cut off, and a slow upload is not.
    """

    def __init__(self, stall_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._stall_seconds = self._seconds_left = stall_seconds
        self._head_bytes: int | None = None
        """How much has arrived of a request's line and headers, until they are complete."""
        self._hang_up: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # The kernel drops a client that takes none of its answer for this long. Only it can tell,
        # since its buffers hold megabytes.
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            transport.get_extra_info("socket").setsockopt(
                socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(1000 * self._stall_seconds)
            )
        self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def on_message_begin(self) -> None:
        self._head_bytes, self._seconds_left = 0, self._stall_seconds
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        if self._hang_up:  # The body has ended after all, and another request may follow.
            self._hang_up.cancel()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        """Hang up on a huge body that was refused. Many clients read no answer while they send."""
        length = int(dict(self.headers).get(b"content-length", 0))
        if self.cycle.more_body and length > _LONGEST_DRAINED:
            self._hang_up = self.loop.call_later(_LINGER_SECONDS, self.transport.close)
        super().on_response_complete()

    def data_received(self, data: bytes) -> None:
        earned = len(data) / SLOWEST_BYTES_A_SECOND
        self._seconds_left = min(self._stall_seconds, self._seconds_left + earned)
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > _LONGEST_HEAD:
                self.send_400_response(f"The headers are over {_LONGEST_HEAD:,} bytes.")

    def _check_later(self) -> None:
        # Checks are counted, not the clock, so a server that was itself held up blames no client.
        interval = self._stall_seconds / _CHECKS_PER_TIMEOUT
        self._next_check = self.loop.call_later(interval, self._check, interval)

    def _check(self, seconds: float) -> None:
        if self._awaits_client():
            self._seconds_left -= seconds
        if self._seconds_left > 0:
            self._check_later()
        elif not self.transport.is_closing():
            if self._head_bytes is not None or (self.cycle and not self.cycle.response_started):
                self._answer_408()
            self.transport.close()

    def _awaits_client(self) -> bool:
        if self.timeout_keep_alive_task or self.flow.read_paused or self.pipeline:
            return False  # It rests between requests, or the server has yet to take what came.
        if self.cycle is None or self.cycle.response_complete:
            return True
        return self.cycle.more_body and not self.cycle.waiting_for_100_continue

    def _answer_408(self) -> None:
        logger.warning("A request stalled, and was answered 408")
        detail = (
            f"The request stopped arriving for {self._stall_seconds:g} seconds "
            f"(REID_STALL_SECONDS), or came at under {SLOWEST_BYTES_A_SECOND} bytes a second. "
            "Nothing was done. Send it again."
        )
        answer = problem(408, "stalled", detail, {"Connection": "close"})
        headers = (b"%s: %s\r\n" % header for header in answer.raw_headers)
        self.transport.write(b"".join([STATUS_LINE[408], *headers, b"\r\n", answer.body]))
