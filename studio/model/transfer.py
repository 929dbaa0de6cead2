"""One file on the hub is streamed from any offset, over Xet or over plain HTTP."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import Empty, Full, Queue

from huggingface_hub import HfFileMetadata, constants, get_session
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

XET_STALL_SECONDS = 20  # by itself, Xet would wait for a blocked host for minutes
_POLL_SECONDS = 0.1
_CHUNKS_AHEAD = 16

Chunks = Generator[bytes]


class XetError(Exception):
    """Xet did not deliver a file, which plain HTTP still may."""


@dataclass(frozen=True)
class HubFile:
    """A hub file is one file at one commit, with the hub's metadata for it."""

    url: str  # names the commit, so that the file cannot change between two requests
    metadata: HfFileMetadata

    @property
    def is_on_xet(self) -> bool:
        """This says whether Xet stores the file and has not been disabled on this machine."""
        return self.metadata.xet_file_data is not None and not constants.HF_HUB_DISABLE_XET


def over_http(file: HubFile, start: int) -> Chunks:
    """Yield the bytes from `start` on. Empty chunks come while it waits, so a caller can stop."""
    return _polled(lambda: _http_chunks(file.url, start))


def over_xet(file: HubFile, start: int) -> Chunks:
    """Yield chunks as `over_http` does, and raise `XetError` for any failure."""
    assert file.metadata.xet_file_data is not None
    try:
        from hf_xet import XetConfig, XetFileInfo, XetSession  # not built for every processor

        settings = {"telemetry.enabled": False, "client.retry_max_attempts": 1}
        session = XetSession(config=XetConfig().with_config(settings))
        route = file.metadata.xet_file_data.refresh_route
        wanted = XetFileInfo(file.metadata.xet_file_data.file_hash, file.metadata.size)

        def read() -> Chunks:
            with session.new_download_stream_group(
                token_refresh_url=route, token_refresh_headers=build_hf_headers()
            ) as group:
                yield from group.download_stream(wanted, start=start)

        position = start
        try:
            with closing(_polled(read, XET_STALL_SECONDS)) as chunks:
                for chunk in chunks:
                    position += len(chunk)
                    yield chunk
        finally:
            session.sigint_abort()  # or it would go on downloading ahead
        # When its host refuses the connection, Xet sometimes ends the stream with no error.
        if position < (file.metadata.size or 0):
            raise EOFError("The stream ended early.")
    except Exception as error:  # its Rust library raises several of Python's own classes
        raise XetError(str(error)) from error


def _http_chunks(url: str, start: int) -> Chunks:
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
        hf_raise_for_status(response)
        unwanted = 0 if response.status_code == 206 else start  # a server may ignore the range
        for chunk in response.iter_bytes():
            yield chunk[unwanted:]
            unwanted = max(unwanted - len(chunk), 0)


def _polled(read: Callable[[], Chunks], stall_seconds: float = float("inf")) -> Chunks:
    """Read on a thread of its own, since a read that has stalled cannot be interrupted."""
    arrived = Queue[bytes | Exception | None](_CHUNKS_AHEAD)
    abandoned = threading.Event()

    def hand_over(item: bytes | Exception | None) -> bool:
        while not abandoned.is_set():
            with suppress(Full):
                arrived.put(item, timeout=_POLL_SECONDS)
                return True
        return False

    def work() -> None:
        try:
            with closing(read()) as chunks:
                if all(map(hand_over, chunks)):
                    hand_over(None)
        except Exception as error:
            hand_over(error)

    threading.Thread(target=work, name="onset-download", daemon=True).start()
    last_heard = time.monotonic()
    try:
        while True:
            try:
                item = arrived.get(timeout=_POLL_SECONDS)
            except Empty:
                if time.monotonic() - last_heard > stall_seconds:
                    raise TimeoutError from None
                yield b""
                continue
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item
            last_heard = time.monotonic()
    finally:
        abandoned.set()
