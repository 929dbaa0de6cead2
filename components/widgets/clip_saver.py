"""This form saves the reference clip as a new voice, or as a style of a saved one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import gradio as gr

from components.context import LATEST, Context, Values
from components.markup import notice
from components.widgets.reference_panel import ReferencePanel
from components.widgets.work import Work
from studio.audio.reference import load_reference
from studio.errors import StudioError
from studio.library.saved_voice import SavedVoice, Style
from studio.resolve.transcripts import check_transcript
from studio.server.tasks import Task

_NEW_VOICE = ("A new voice", "")


class ClipSaver:
    """The clip saver asks what a clip is to be saved as, and under which name."""

    def __init__(self, context: Context, name: str, reference: ReferencePanel) -> None:
        self._studio = context.studio
        self._voices = context.library.voices
        self._reference = reference
        self._owner = gr.Dropdown([_NEW_VOICE], value="", label="Save as", allow_custom_value=True)
        self._name = gr.Textbox(label="Name", info="With its transcript and cloning mode.")
        self.work = Work(context, f"{name}-saving", "Save the voice", minor=True)

    def connect(self, opened: Sequence[Any], cloning: gr.Radio, in_context: str) -> None:
        """Wire the form up. It is in view after the `opened` events.

        `in_context` is the value of `cloning` that selects that mode.
        """

        def save(values: Values, task: Task[Values]) -> Values:
            return self._save(values, values[cloning] == in_context, task)

        inputs = self._reference.inputs | {self._owner, self._name, cloning}
        for event in (self.work.start.click, self._name.submit):
            self.work.on(event, save, inputs, [])
        gr.on([*opened, self.work.ended], self._offer, None, self._owner, **LATEST)
        gr.on(
            [*opened, self._owner.change],
            self._fit_to_owner,
            self._owner,
            [self._name, self.work.start],
            **LATEST,
        )

    def _offer(self) -> dict[str, Any]:
        owners = [voice.name for voice in self._voices.all() if not voice.blend]
        return gr.update(choices=[_NEW_VOICE, *((f"A style of {name}", name) for name in owners)])

    def _fit_to_owner(self, owner: str | None) -> tuple[dict[str, Any], dict[str, Any]]:
        hint, action = ("Such as sad", "Save the style") if owner else ("", "Save the voice")
        return gr.update(placeholder=hint), gr.update(value=action)

    def _save(self, values: Values, in_context: bool, task: Task[Values]) -> Values:
        if not values[self._reference.file]:
            raise StudioError("Upload or record a clip first.")
        owner, name = values[self._owner], values[self._name] or ""
        if owner:
            self._voices.require_free(owner, name)
        else:
            self._voices.require_free(name)
        clone = self._reference.clone(values, in_context)
        notes = check_transcript(clone, partial(self._studio.transcribe, progress=task.report))
        words = values[self._reference.transcript] or ""
        recording = clone.clip, words, in_context, load_reference(clone).stretch
        if owner:
            style = self._voices.add_style(owner, name, *recording)
            told = style_saved(self._voices.get(owner), style)
        else:
            told = notice("ready", f"Saved as {self._voices.add(name, *recording).name}.")
        return {self.work.status: told + "".join(notice("note", note) for note in notes)}


def style_saved(voice: SavedVoice, style: Style) -> str:
    """Render the notice that a style was saved, which says how close it is to its voice."""
    words = f"Saved as {voice.name_in(style.name)}. {style.closeness}"
    return notice("warning" if style.sounds_like_another else "ready", words)
