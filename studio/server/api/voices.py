"""These routes list, add and delete saved voices and their styles."""

from __future__ import annotations

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from studio.audio.files import MAX_FILE_BYTES
from studio.audio.stretch import parse_stretch
from studio.core import Studio
from studio.errors import CancelledError, FaultError, StudioError
from studio.library.saved_voice import SavedVoice, Style
from studio.library.voices import Voices
from studio.pipeline.examining import Examined, examine
from studio.progress import Progress
from studio.request import Clone
from studio.server.api.bodies import NewVoice, require_length, validated
from studio.server.api.connection import Post, serve_client, until_gone
from studio.server.api.errors import RefusalError
from studio.server.api.report import Json
from studio.server.api.voice_resolver import VoiceResolver

_FILE_FIELD = "audio_sample"  # as OpenAI names it
_MOST_FIELDS, _FIELD_BYTES = 16, 64_000


class VoiceRoutes:
    """This class holds the routes under /v1/audio/voices."""

    def __init__(self, studio: Studio, voices: Voices, resolver: VoiceResolver) -> None:
        self._studio = studio
        self._voices = voices
        self._resolver = resolver
        self.routes = [
            Route("/audio/voices", self._list),
            Route("/audio/voices", self._add, methods=["POST"]),
            Route("/audio/voices/{name:path}", self._delete, methods=["DELETE"]),
        ]

    def _list(self, request: Request) -> Response:  # it may block, so it gets a thread
        model = self._resolver.model_named(request.query_params.get("model", ""))
        saved = {voice.name: voice.as_json() for voice in self._voices.all()}
        voices = [
            {"id": name, "name": name, "kind": kind} | saved.get(name, {})
            for name, kind in self._resolver.voices(model).items()
        ]
        return JSONResponse({"voices": voices})

    async def _add(self, request: Request) -> Response:
        require_length(request, MAX_FILE_BYTES + _MOST_FIELDS * _FIELD_BYTES)
        answer: Json = {}
        try:
            async with request.form(
                max_files=1, max_fields=_MOST_FIELDS, max_part_size=_FIELD_BYTES
            ) as form:
                if not isinstance(upload := form.get(_FILE_FIELD), UploadFile):
                    words = f'Send a multipart form, with the recording as "{_FILE_FIELD}".'
                    raise RefusalError(words, param=_FILE_FIELD)
                fields = validated(NewVoice, {name: form[name] or None for name in form})

                def work(_: Post, progress: Progress) -> None:
                    answer.update(self._save(fields, upload, progress))

                await serve_client(work, _send_nothing, until_gone(request.receive))
        except ClientDisconnect:
            raise CancelledError from None
        return JSONResponse(answer, 201)

    def _save(self, fields: NewVoice, upload: UploadFile, progress: Progress) -> Json:
        self._voices.require_free(fields.name, fields.style)
        with TemporaryDirectory(prefix="onset-") as folder:
            file = Path(folder, _FILE_FIELD)  # the caller's own file name never reaches the disk
            try:
                with file.open("wb") as stream:
                    shutil.copyfileobj(upload.file, stream)
            except OSError as error:
                raise FaultError(f"The recording cannot be stored: {error.strerror}.") from None
            clone = Clone(
                file,
                fields.transcript,
                stretch=parse_stretch(fields.stretch),
                check_transcript=not fields.trust_transcript,
            )
            examined = examine(self._studio, clone, fields.transcribe, progress)
            if fields.style is None:
                saved = examined.save(self._voices, fields.name)
            else:
                style = examined.save_style(self._voices, fields.name, fields.style)
                saved = self._voices.get(fields.name)
                return _style_identity(saved, style) | style.as_json() | _facts(examined, style)
        identity = {"object": "audio.voice", "id": saved.name, "kind": "saved"}
        return identity | saved.as_json() | examined.as_json()

    def _delete(self, request: Request) -> Response:
        name = request.path_params["name"]
        if (found := self._voices.find_with_style(name)) is None:
            raise RefusalError(f"There is no saved voice {name[:100]!r}.", 404)
        voice, style = found
        if style is not None:
            try:
                voice.get_style(style)
            except StudioError as error:
                raise RefusalError(str(error), 404) from None
            gone = self._voices.delete_style(voice.name, style)
            return JSONResponse(_style_identity(voice, gone) | {"deleted": True})
        deleted = self._voices.delete(name)
        return JSONResponse({"object": "audio.voice", "id": deleted.name, "deleted": True})


def _style_identity(voice: SavedVoice, style: Style) -> Json:
    return {"object": "audio.voice", "id": voice.name_in(style.name), "kind": "style"}


def _facts(examined: Examined, style: Style) -> Json:
    facts = examined.as_json()
    if style.sounds_like_another:
        facts["warnings"].append(style.closeness)
    return facts


async def _send_nothing(_: object) -> None:
    pass
