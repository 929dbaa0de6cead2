"""This panel lets a user hear, export, import and delete the saved voices and their styles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import notice, panel, render, status_line
from components.served import ServedFiles, download
from studio.audio.reference import read_clip
from studio.errors import StudioError
from studio.library.saved_voice import SavedClip, SavedVoice
from studio.library.voice_file import VOICE_SUFFIX


class VoicesPanel:
    """This panel lists the saved voices afresh whenever one of the `opened` events fires."""

    def __init__(self, context: Context, opened: Sequence[Callable[..., Any]]) -> None:
        self._context = context
        self._voices = context.library.voices
        self._files = gr.State()
        with gr.Row(elem_classes="tight"):
            upload = gr.UploadButton(
                "Import voices", file_count="multiple", size="md", elem_id="import-voices"
            )
            words = "A voice file holds its source recordings, with its styles."
            panel(render("parts.caption", text=words))
        self._status = status_line("voices-status")
        self._list = panel(elem_id="voices")
        guarded = partial(explaining, self._status)
        outputs = [self._list, self._status, self._files]
        gr.on(list(opened), guarded(self._listed), None, outputs, **LATEST)
        self._list.click(guarded(self._act), None, outputs, **IN_ORDER)
        upload.upload(guarded(self._import), upload, outputs, **IN_ORDER)

    def _listed(self, heard: tuple[str, str, str] | None = None) -> Values:
        """Render the list. A voice's files are made only when asked for, to keep this quick."""
        voices = self._voices.all()
        return {self._list: render("voices.cards", voices=voices, heard=heard)}

    def _act(self, event: gr.EventData) -> Values:
        voice = self._voices.get(event.voice)
        files = ServedFiles(self._context.served)
        if event.action == "delete":
            self._voices.delete(voice.name)
            return self._listed()
        if event.action == "delete style":
            self._voices.delete_style(voice.name, event.style)
            return self._listed()
        if event.action == "export":
            file = files.file(
                voice.name, VOICE_SUFFIX, partial(self._voices.export_file, voice.name)
            )
            return {self._files: files} | {self._list: self._listed()[self._list] + download(file)}
        clip = _clip_of(voice, event.part)
        url = files.sound(clip.name, partial(read_clip, clip.clip), clip.card.synthetic)
        return {self._files: files} | self._listed(heard=(voice.name, event.part, url))

    def _import(self, files: list[str]) -> Values:
        lines = []
        for file in files:  # One bad file does not hold up the rest.
            try:
                lines.append(
                    notice("ready", f"Imported {self._voices.import_file(Path(file)).name}.")
                )
            except StudioError as error:
                lines.append(notice("error", str(error)))
        return self._listed() | {self._status: "".join(lines)}


def _clip_of(voice: SavedVoice, part: str) -> SavedClip:
    """Return the clip that a button names: "first", "second", or "style" and its name."""
    if part.startswith("style "):
        return voice.get_style(part.removeprefix("style "))
    if voice.blend:
        return voice.blend.second if part == "second" else voice.blend.first
    return voice
