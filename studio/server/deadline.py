"""This module ends a request whose body stops coming, or comes too slowly ever to end."""

from __future__ import annotations

import asyncio
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.server.api.errors import RefusalError, error_response

BODY_SECONDS = 30  # A body may pause this long, or fall this far behind the slowest rate.
_SLOWEST_BYTES_A_SECOND = 5_000


class BodyDeadline:
    """This middleware answers 408 when a request's body stalls or falls too far behind."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Time the body of an HTTP request, and pass any other connection on as it is."""
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        exchange = _Exchange(scope, receive, send)
        try:
            await self._app(scope, exchange.receive, exchange.send)
        except Exception:
            if not exchange.timed_out:  # After a time-out, the route only reports a disconnect.
                raise


class _Exchange:
    """After a time-out, the route sees a client that has gone, and that client sees a 408."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope = scope
        self._receive = receive
        self._send = send
        self._seconds_left: float | None = BODY_SECONDS  # None, once the body is whole
        self._answered = self.timed_out = False

    async def receive(self) -> Message:
        if self.timed_out:
            return {"type": "http.disconnect"}
        if self._seconds_left is None:
            return await self._receive()
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds_left):
                message = await self._receive()
        except TimeoutError:
            await self._time_out()
            return {"type": "http.disconnect"}
        earned = len(message.get("body", b"")) / _SLOWEST_BYTES_A_SECOND
        left = self._seconds_left + earned - (time.monotonic() - started)
        self._seconds_left = min(left, BODY_SECONDS) if message.get("more_body") else None
        return message

    async def send(self, message: Message) -> None:
        self._answered = True
        if not self.timed_out:
            await self._send(message)

    async def _time_out(self) -> None:
        self.timed_out = True
        if not self._answered:
            words = f"The request's body stopped coming, or fell {BODY_SECONDS} s behind."
            response = error_response(RefusalError(words, 408))
            response.headers["Connection"] = "close"
            await response(self._scope, self._receive, self._send)
