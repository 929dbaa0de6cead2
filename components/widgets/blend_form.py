"""This form blends two saved voices with a slider, and can save the blend as a voice."""

from __future__ import annotations

from typing import Any

import gradio as gr

from components.context import Context, Values
from components.markup import notice
from components.widgets.voice_picker import VoicePicker
from components.widgets.work import Work
from studio.errors import StudioError
from studio.request import Blend
from studio.server.tasks import Task

_TOO_FEW = "A blend needs two saved voices. Save clips under Clone, or keep voices under Design."


class BlendForm:
    """The blend form holds two voices and the weight between them."""

    def __init__(self, context: Context, name: str) -> None:
        self._context = context
        self._id = name
        self._voices = context.library.voices
        with gr.Row():
            self._first, self._second = (
                VoicePicker(self._voices, label, blends=False, min_width=120)
                for label in ("First voice", "Second voice")
            )
        self._weight = gr.Slider(
            0,
            1,
            0.5,
            step=0.05,
            label="Blend weight",
            info="0 is the first voice, and 1 the second.",
        )
        self.boxes = [self._first.box, self._second.box]
        self.choices: list[Any] = [*self.boxes, self._weight]

    def add_saving(self) -> None:
        """Add the controls that save the blend, which lie further down the page."""
        self._name = gr.Textbox(label="Name of the blend")
        self._saving = Work(self._context, f"{self._id}-blend", "Save the blend", minor=True)

    def connect(self) -> None:
        """Wire the form up."""
        for event in (self._saving.start.click, self._name.submit):
            self._saving.on(event, self._save, {*self.choices, self._name}, [])

    def offer(self, values: Values) -> tuple[Values, str]:
        """Return the updates that list the saved voices, and any notice."""
        names = self._first.names()
        if len(names) < 2 and not any(values[box] for box in self.boxes):
            return {}, notice("note", _TOO_FEW)
        first, on_first = self._first.offer(values[self._first.box])
        chosen = first.get("value") or values[self._first.box]
        # Another voice makes a likelier partner than one of the first voice's styles.
        others = [voice.name for voice in self._voices.all() if voice.name in names] + names
        partner = next((name for name in others if name != chosen), None)
        second, on_second = self._second.offer(values[self._second.box], partner)
        return {self._first.box: first, self._second.box: second}, on_first + on_second

    def blend(self, values: Values) -> Blend:
        """Return the blend that the form describes."""
        first, second, weight = (values[control] for control in self.choices)
        if not (first and second):
            raise StudioError(_TOO_FEW)
        return self._voices.blend(first, second, weight)

    def restored(self, blend: Blend) -> Values:
        """Return the form as it was for a blend. A voice that has changed is not swapped in."""
        changes: Values = {self._weight: blend.weight}
        for picker, clone in zip((self._first, self._second), blend.clones, strict=True):
            name = picker.name_of(clone) or f"{clone.clip_name} [deleted]"
            changes[picker.box] = picker.showing(name)
        return changes

    def _save(self, values: Values, _: Task[Values]) -> Values:
        saved = self._voices.add_blend(values[self._name] or "", self.blend(values))
        words = f"Saved as {saved.name}: {saved.card.description}."
        return {self._saving.status: notice("ready", words)}
