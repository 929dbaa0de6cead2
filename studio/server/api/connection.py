"""This module runs a client's blocking work on a thread, and stops it if the client leaves."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from contextlib import suppress
from typing import Any

from starlette.types import Message, Receive, Send
from starlette.websockets import WebSocketDisconnect

from studio.errors import CancelledError, StudioError
from studio.progress import Progress
from studio.server.tasks import Task

STALL_SECONDS = 60
_POLL_SECONDS = 0.05
Post = Callable[..., None]  # It sends one message or more.


async def until_gone(receive: Receive) -> None:
    """Discard an HTTP client's messages, and return when it disconnects."""
    while (await receive())["type"] != "http.disconnect":
        pass


async def serve_client(
    work: Callable[[Post, Progress], None], send: Send, listening: Coroutine[Any, Any, None]
) -> None:
    """Run `work` until it ends or `listening` does, and raise the error of either."""
    loop = asyncio.get_running_loop()
    finished = asyncio.Event()

    async def deliver(messages: tuple[Message, ...]) -> None:
        try:
            for message in messages:
                await send(message)
        except (WebSocketDisconnect, RuntimeError):  # A closed WebSocket raises these.
            raise CancelledError from None

    def run(task: Task[None]) -> None:
        def post(*messages: Message) -> None:
            """Send, and wait for a slow client, so that its audio does not pile up here."""
            task.report("Sending", None)
            sent = asyncio.run_coroutine_threadsafe(deliver(messages), loop)
            deadline = time.monotonic() + STALL_SECONDS
            try:
                while not wait([sent], _POLL_SECONDS).done:
                    task.report("Sending", None)
                    if time.monotonic() > deadline:
                        raise CancelledError(f"The client read nothing for {STALL_SECONDS} s.")
            finally:
                sent.cancel()
            sent.result()

        work(post, task.report)

    def wake() -> None:
        with suppress(RuntimeError):  # The server has stopped.
            loop.call_soon_threadsafe(finished.set)

    task = Task(run, wake)
    listener = asyncio.create_task(listening)
    listener.add_done_callback(lambda _, cancel=task.cancel: cancel.set())  # type: ignore[misc]
    try:
        task.start()
        await finished.wait()
    finally:
        task.cancel.set()
        listener.cancel()
    with suppress(asyncio.CancelledError):
        await listener
    if isinstance(task.error, StudioError):
        raise task.error
