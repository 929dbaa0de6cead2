"""The controls for a voice and a text, and the request that they describe."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import gradio as gr

from components.context import LATEST, Context, Values, explaining
from components.description_form import style_for
from components.markup import notice, status_line
from components.settings import Settings
from studio.errors import StudioError
from studio.examples import EXAMPLE_VOICES
from studio.jobs import check_ability
from studio.model.catalog import MINI, RELEASED, short_name
from studio.request import Clone, Design, Preset, Request, Voice

_AUTOMATIC = "Automatic"
_KINDS = [("Clone", "clone"), ("Saved", "saved"), ("Preset", "preset"), ("Describe", "design")]
_X_VECTOR, _IN_CONTEXT = "x-vector", "in-context"
_EXAMPLE_TEXTS = {
    "woman": "Good morning. The coffee is ready, and the meeting starts at nine.",
    "man": "Could you close the window before you leave?",
}


class VoiceForm:
    def __init__(self, context: Context, clip_id: str) -> None:
        self._context, self._studio = context, context.studio
        with gr.Group():
            self._kind = gr.Radio(
                _KINDS, value="clone", label="Voice", show_label=False, elem_classes="compact"
            )
            self._voice_controls(clip_id)
        with gr.Group():
            self._text = gr.Textbox(_EXAMPLE_TEXTS["woman"], label="Text", lines=2, max_lines=8)
            with gr.Row():
                self._language = gr.Dropdown(
                    [("Auto", "auto")], value="auto", label="Language", min_width=120
                )
                models = dict.fromkeys([self._studio.model or _AUTOMATIC, *RELEASED, MINI])
                self._model = gr.Dropdown(
                    [(short_name(name), name) for name in models], label="Model", min_width=160
                )
        self._advice = status_line()

    def _voice_controls(self, clip_id: str) -> None:
        with gr.Column() as clone:
            self._clip = gr.Audio(
                label="Reference clip (if none, an example)",
                sources=["upload", "microphone"],
                type="filepath",
                buttons=[],
                elem_id=clip_id,
                elem_classes="reference",
            )
            self._transcript = gr.Textbox(
                label="Transcript", placeholder="Optional: what the clip says", max_lines=4
            )
        with gr.Column(visible=False) as saved:
            self._saved = gr.Dropdown([], label="Saved voice", allow_custom_value=True)
        with gr.Column() as cloning:
            self._cloning = gr.Radio(
                [_X_VECTOR, _IN_CONTEXT],
                value=_X_VECTOR,
                label="Cloning mode",
                info="In-context needs the clip's transcript.",
            )
        with gr.Column(visible=False) as preset:
            self._speaker = gr.Dropdown([], label="Speaker")
            self._style = gr.Textbox(
                label="Style instruction", placeholder="Optional: Speak slowly."
            )
        with gr.Column(visible=False) as design:
            self._description = gr.Textbox(
                "A man with a low voice, speaking slowly.", label="Description", lines=2
            )
        self._panels = {
            clone: ["clone"],
            saved: ["saved"],
            cloning: ["clone", "saved"],
            preset: ["preset"],
            design: ["design"],
        }

    def add_examples_and_settings(self) -> None:
        """Apart from the rest, so that a tab can put its buttons in between."""
        gr.Examples(
            [["clone", str(v.clip), v.transcript, _EXAMPLE_TEXTS[v.name]] for v in EXAMPLE_VOICES],
            [self._kind, self._clip, self._transcript, self._text],
            example_labels=[f"A synthetic {voice.name}'s voice" for voice in EXAMPLE_VOICES],
        )
        self._settings = Settings()
        with gr.Accordion("Save this clip as a voice", open=False) as saving:
            self._name = gr.Textbox(label="Name", info="With its transcript and cloning mode.")
            self._save = gr.Button("Save the voice", size="md")
            self._save_status = status_line()
        self._panels[saving] = ["clone"]
        self.inputs: set[Any] = {
            *(self._kind, self._clip, self._cloning, self._transcript, self._saved, self._speaker),
            *(self._style, self._description, self._text, self._language, self._model),
            *self._settings.inputs,
        }

    def connect(self, opened: Sequence[Any]) -> None:
        """`opened` are the events after which the form is in view."""
        self._kind.change(
            lambda kind: [gr.update(visible=kind in kinds) for kinds in self._panels.values()],
            self._kind,
            list(self._panels),
            **LATEST,
        )
        gr.on(
            [self._kind.change, self._cloning.change],
            lambda kind, cloning: self._settings.mask_for(_by_x_vector(kind, cloning)),
            [self._kind, self._cloning],
            self._settings.mask_frames,
            **LATEST,
        )
        # An example's transcript must not outlive its clip.
        examples = {voice.transcript for voice in EXAMPLE_VOICES}
        self._clip.input(
            lambda words: "" if words in examples else gr.skip(),
            self._transcript,
            self._transcript,
            **LATEST,
        )
        gr.on(
            [*opened, self._model.change, self._kind.change],
            explaining(self._advice, self._fit_to_model),
            [self._model, self._kind, self._language, self._speaker, self._saved],
            [self._advice, self._language, self._speaker, self._style, self._saved],
            **LATEST,
        )
        gr.on(
            [*opened, self._model.change],
            self._usable_kind,
            [self._model, self._kind],
            self._kind,
            **LATEST,
        )
        gr.on(
            [self._saved.change, self._kind.change],
            self._mode_of_saved,
            [self._kind, self._saved],
            self._cloning,
            **LATEST,
        )
        gr.on(
            [self._save.click, self._name.submit],
            explaining(self._save_status, self._save_voice),
            [self._name, self._clip, self._transcript, self._cloning],
            self._save_status,
            show_progress="hidden",
        )

    def _usable_kind(self, model: str, kind: str) -> Any:
        """Picking a model moves to the kind of voice that it has."""
        with suppress(StudioError):  # the advice line reports it
            kinds = self._studio.describe(_named(model), _ability(kind))[1].voice_kinds
            if kinds and _ability(kind) not in kinds:
                return kinds[0]
        return gr.skip()

    def _mode_of_saved(self, kind: str, name: str | None) -> Any:
        with suppress(StudioError):  # generating reports it
            if kind == "saved" and name:
                in_context = self._context.library.voices.get(name).card.in_context
                return _IN_CONTEXT if in_context else _X_VECTOR
        return gr.skip()

    def _fit_to_model(
        self, model: str, kind: str, language: str, speaker: str | None, saved: str | None
    ) -> Values:
        """Offer what the model has, and say beforehand what it cannot do."""
        name, config = self._studio.describe(_named(model), _ability(kind))
        updates: Values = {
            self._language: gr.update(
                choices=[(known.title(), known) for known in config.languages],
                value=language if language in config.languages else "auto",
            ),
            self._speaker: _offering(list(config.speaker_ids), speaker),
            self._style: style_for(name, config.follows_style),
        }
        try:
            check_ability(_ability(kind), name, config)
            if kind == "saved":
                updates[self._saved] = _offering(self._context.voice_names(), saved)
        except StudioError as error:
            updates[self._advice] = notice("note", str(error))
        return updates

    def _save_voice(self, name: str, clip: str | None, transcript: str, cloning: str) -> Values:
        if not clip:
            raise StudioError("Upload or record a clip first.")
        voices = self._context.library.voices
        saved = voices.add(name or "", clip, transcript or "", cloning == _IN_CONTEXT)
        return {self._save_status: notice("ready", f"Saved as {saved.name}.")}

    def request(self, values: Values, both_modes: bool = False) -> Request:
        """For `both_modes`, a clone has its transcript and its mask, whichever mode is picked."""
        in_context = both_modes or values[self._cloning] == _IN_CONTEXT
        voice, model = self._voice(values, in_context), _named(values[self._model])
        request = Request(values[self._text], voice, values[self._language], model)
        request = self._settings.applied_to(request, values)
        masked = both_modes or _by_x_vector(values[self._kind], values[self._cloning])
        return request if masked else replace(request, mask_frames=0)

    def _voice(self, values: Values, in_context: bool) -> Voice:
        if values[self._kind] == "preset":
            return Preset(values[self._speaker] or "", values[self._style] or "")
        if values[self._kind] == "design":
            return Design(values[self._description] or "")
        if values[self._kind] == "saved":
            return self._context.library.voices.get(values[self._saved] or "").clone(in_context)
        clip, transcript = values[self._clip], values[self._transcript] or ""
        if not clip:
            clip, transcript = EXAMPLE_VOICES[0].clip, EXAMPLE_VOICES[0].transcript
        return Clone(clip, transcript if in_context else None)


def _named(model: str) -> str | None:
    return None if model == _AUTOMATIC else model


def _ability(kind: str) -> str:
    return "clone" if kind == "saved" else kind


def _by_x_vector(kind: str, cloning: str) -> bool:
    return _ability(kind) == "clone" and cloning == _X_VECTOR


def _offering(choices: list[str], chosen: str | None) -> dict[str, Any]:
    return gr.update(
        choices=choices, value=chosen if chosen in choices else next(iter(choices), None)
    )
