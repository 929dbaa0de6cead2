"""`POST /v1/audio/speech` answers with a whole file, a stream of audio, or a stream of events."""

from __future__ import annotations

import asyncio
import json
import logging
from base64 import b64encode
from collections.abc import Mapping
from tempfile import SpooledTemporaryFile
from typing import Any
from urllib.parse import quote

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from studio.audio.encoding import ENCODINGS
from studio.errors import CancelledError, StoppingError, StudioError
from studio.progress import Progress
from studio.server.api.bodies import Speech
from studio.server.api.connection import Post, serve_client, until_gone
from studio.server.api.errors import error_response
from studio.server.api.report import Json, Report
from studio.server.api.speech_service import SpeechService

_PIECE_BYTES = 1_000_000


def is_streamed(body: Speech, headers: Mapping[str, str]) -> bool:
    """Say whether a client expects its audio as it is generated."""
    if body.response_format == "flac" and body.stream_format != "sse":
        return False  # many readers need the length in its header
    if body.stream_format or body.stream is not None:
        return bool(body.stream_format or body.stream)
    # OpenAI's Python client tells whether it will read the answer as it comes.
    if headers.get("x-stainless-lang") == "python":
        return headers.get("x-stainless-raw-response") == "stream"
    return body.response_format in ("pcm", "wav")


class SpeechResponse(Response):
    """This response generates its speech while it is sent, and stops if the client leaves."""

    def __init__(self, service: SpeechService, body: Speech, streamed: bool) -> None:
        self._service = service
        self._body = body
        self._streamed = streamed
        self._report = Report(body.seed, body.speed, len(body.input))
        self._started = False
        self._ended = False  # plain audio ends before its words are checked
        self._events = body.stream_format == "sse"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Send the speech, or an error in the form that the answer so far allows."""
        try:
            work = self._stream if self._streamed else self._send_whole
            await serve_client(work, send, self._until_abandoned(receive))
        except StudioError as error:
            self._report.fail(error)
            if not self._started:
                await error_response(error)(scope, receive, send)
            elif self._ended or (
                isinstance(error, CancelledError) and not isinstance(error, StoppingError)
            ):
                return
            elif self._events:
                failure = _event({"type": "error", "error": self._report.error})
                await send(_piece(failure, more=False))
            else:  # left unfinished, which the server turns into a broken connection
                logging.getLogger(__name__).error(f"A stream broke off: {error}")
        else:
            if not self._ended:
                last = _event(self._report.last_event()) if self._events else b""
                await send(_piece(last, more=False))

    async def _until_abandoned(self, receive: Receive) -> None:
        await until_gone(receive)
        if self._ended:  # the client has all its audio, and may yet ask for the report
            await asyncio.Future()

    def _send_whole(self, post: Post, progress: Progress) -> None:
        file: Any
        with SpooledTemporaryFile(10 * _PIECE_BYTES) as file:
            self._service.speak(self._body, self._report, file, progress)
            verdict, length = self._report.verdict or "none", file.seek(0, 2)
            post(self._head({"X-Onset-Verdict": verdict, "Content-Length": str(length)}))
            file.seek(0)
            while piece := file.read(_PIECE_BYTES):
                post(_piece(piece))

    def _stream(self, post: Post, progress: Progress) -> None:
        def write(audio: bytes) -> None:
            # Without this header, nginx would gather the whole stream.
            head = [] if self._started else [self._head({"X-Accel-Buffering": "no"})]
            if self._events:
                audio = _event({"type": "speech.audio.delta", "audio": b64encode(audio).decode()})
            post(*head, _piece(audio))

        def end_audio() -> None:
            if self._started and not self._events:
                self._ended = True
                post(_piece(b"", more=False))

        self._service.speak(self._body, self._report, write, progress, end_audio)

    def _head(self, more: dict[str, str]) -> Message:
        report, encoding = self._report, ENCODINGS[self._body.response_format.upper()]
        headers = more | {
            "Content-Type": "text/event-stream" if self._events else encoding.media_type,
            "Cache-Control": "no-store",
            "X-Request-Id": report.id,
            "X-Onset-Model": quote(report.model, errors="replace"),
            "X-Onset-Seed": str(report.seed),
        }
        self._started = True
        self._service.reports.keep(report)
        return {"type": "http.response.start", "status": 200, "headers": Headers(headers).raw}


def _piece(content: bytes, more: bool = True) -> Message:
    return {"type": "http.response.body", "body": content, "more_body": more}


def _event(event: Json) -> bytes:
    return f"data: {json.dumps(event)}\n\n".encode()
