"""This middleware gives each event its desk, runs it only once, and answers requests for news."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from components.state.desk import Action, Desks, Kept, Unsaved, acting, current_action
from components.state.page import Token
from components.state.uploads import Uploads
from studio.errors import StudioError
from studio.server.allowlist import EVENT_PATH, NEWS_PATH
from studio.server.api.bodies import read_body
from studio.server.api.errors import RefusalError, error_response

_HOLD_SECONDS = 10  # A request for news waits this long for some, if a job is running.
_LOOK_SECONDS = 0.02
_MOST_ANSWERS = 100
_MOST_NEWS_BYTES = 1_000_000
_SHORTEST_SECRET = 32


class _Asked(BaseModel):
    seen: list[str]  # the tokens of the last answer
    files: list[str]  # the uploads that its controls hold
    answered: list[str]  # the events whose answers have arrived since it last asked


@dataclass
class _Outbox:
    answers: Unsaved[dict[str, asyncio.Task[list[Message]]]] = field(default_factory=dict)


_outbox = Kept("outbox", _Outbox)


class Transport:
    """This is the server's half of `transport.js`."""

    def __init__(self, app: ASGIApp, tokens: Sequence[Token], uploads: Uploads | None) -> None:
        """With no `uploads`, as for guests, nothing is written to the disk."""
        self._app = app
        self._tokens = tokens
        self._uploads = uploads
        self._desks = Desks(uploads.desks if uploads else None)
        self._run = secrets.token_hex(8)  # Pages tell a restart by this.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handle an event or a request for news, and pass everything else on."""
        if scope["type"] != "http" or scope["path"] not in (EVENT_PATH, NEWS_PATH):
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            with acting(self._action(request)):
                if scope["path"] == NEWS_PATH:
                    await (await self._news(request))(scope, receive, send)
                else:
                    for message in await self._answer(request):
                        await send(deepcopy(message))  # Outer layers change what they send.
        except StudioError as error:
            await error_response(error)(scope, receive, send)

    def _action(self, request: Request) -> Action:
        if len(secret := request.headers.get("x-onset-desk", "")) < _SHORTEST_SECRET:
            raise RefusalError("Only the studio's page may send this. Its API is under /v1.", 400)
        if request.headers.get("x-onset-run", "") not in ("", self._run):
            raise RefusalError("The studio was restarted; reload the page.", 409)
        desk = self._desks.named(secret)
        desk.actions += 1
        return Action(desk, desk.actions)

    async def _answer(self, request: Request) -> list[Message]:
        """An event that is sent again gets the answer that it was given the first time."""
        answers = _outbox.get().answers
        event = request.headers.get("x-onset-event") or secrets.token_hex()
        if event not in answers:
            answers[event] = asyncio.create_task(self._handle(request))
        answer = answers[event]
        if len(answers) > _MOST_ANSWERS:
            del answers[next(iter(answers))]
        return await asyncio.shield(answer)

    async def _handle(self, request: Request) -> list[Message]:
        messages: list[Message] = []

        async def record(message: Message) -> None:
            messages.append(message)

        await self._app(request.scope, request.receive, record)
        await asyncio.to_thread(current_action.get().desk.save)
        return messages

    async def _news(self, request: Request) -> JSONResponse:
        try:
            asked = _Asked.model_validate_json(await read_body(request, _MOST_NEWS_BYTES))
        except ValidationError:
            raise RefusalError("That is not a request for news.", 400) from None
        for event in asked.answered:
            _outbox.get().answers.pop(event, None)
        gone = await asyncio.to_thread(self._hold, asked.files)
        until = time.monotonic() + _HOLD_SECONDS
        while (tokens := [token() for token in self._tokens]) == asked.seen and any(tokens):
            if time.monotonic() > until:
                break
            await asyncio.sleep(_LOOK_SECONDS)
        return JSONResponse({"run": self._run, "tokens": tokens, "gone": gone})

    def _hold(self, files: list[str]) -> list[str]:
        gone = self._uploads.hold(files) if self._uploads else files
        desk = current_action.get().desk
        desk.save()
        desk.touch()
        return gone
