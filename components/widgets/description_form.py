"""This form says what to design: a description with its chips, or presets with a style."""

from __future__ import annotations

from functools import partial
from typing import Any

import gradio as gr

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import panel, render, status_line
from components.state.page import signal
from components.widgets.text_form import language_box
from studio.errors import StudioError
from studio.request import Design, Preset, Request, Voice, new_seed
from studio.resolve.requests import check_ability
from studio.text.description import ATTRIBUTES, STARTERS

_FIRST = next(iter(STARTERS.values()))
_LINE = "Welcome back. Let me tell you what we found this week."
MOST_CANDIDATES = 9


class DescriptionForm:
    """The Design tab uses this form."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._designer = signal()  # the model's name, once it is known
        with gr.Group():
            self.kind = gr.Radio(
                [("Describe a voice", "design"), ("Preset voices", "preset")],
                value="design",
                label="Kind of voice",
                show_label=False,
                elem_classes="segments",
            )
            with gr.Column() as self._describing:
                self.description = gr.Textbox(_FIRST, label="Description", lines=2, max_lines=6)
                self._chips = panel(self._chips_for(_FIRST, ""), elem_id="chips")
            with gr.Column(visible=False) as self._presets:
                self.speakers = gr.CheckboxGroup([], label="Speakers")
                self.style = gr.Textbox(
                    label="Style instruction", placeholder="Optional: Speak slowly."
                )
        self._line = gr.Textbox(_LINE, label="Line to try", lines=2, max_lines=6)
        self._status = status_line()

    def add_options(self) -> None:
        """Add the rest of the form, wherever the tab wants it."""
        self._count = gr.Slider(1, MOST_CANDIDATES, 4, step=1, label="Candidates")
        self.language = language_box("Spoken language")
        self.inputs: set[Any] = {
            *(self.kind, self.description, self._count, self.speakers, self.style, self._line),
            self.language,
        }

    def connect(self, tab: gr.Tab) -> None:
        """Wire the form up."""
        guarded = partial(explaining, self._status)
        fitted = [self._designer, self.speakers, self.style, self.language, self._status]
        gr.on(
            [tab.select, self.kind.change],
            lambda kind: [gr.update(visible=kind == k) for k in ("design", "design", "preset")],
            self.kind,
            [self._describing, self._count, self._presets],
            **LATEST,
        )
        gr.on(
            [tab.select, self.kind.change],
            guarded(self._fit_to_model),
            [self.kind, self.speakers, self.language],
            fitted,
            preprocess=False,  # Kept speakers are not among the choices until this has run.
            **LATEST,
        )
        gr.on(
            [tab.select, self.description.change, self._designer.change],
            self._chips_for,
            [self.description, self._designer],
            self._chips,
            **LATEST,
        )
        self._chips.click(_with_chip, self.description, self.description, **IN_ORDER)

    def requests(self, values: Values, first_seed: int | None) -> list[Request]:
        """Return a request for each candidate, from new seeds but for any `first_seed`."""
        kind = values[self.kind]
        voices: list[Voice]
        if kind == "design":
            voices = [Design(values[self.description])] * int(values[self._count])
        elif values[self.speakers]:
            voices = [
                Preset(speaker, values[self.style] or "") for speaker in values[self.speakers]
            ]
        else:
            raise StudioError("Tick at least one speaker.")
        model, seeds = self._context.studio.model_for(kind), [new_seed() for _ in voices]
        seeds[0] = seeds[0] if first_seed is None else first_seed
        return [
            Request(values[self._line], voice, values[self.language], model, seed=seed)
            for voice, seed in zip(voices, seeds, strict=True)
        ]

    def filled_with(self, voice: Voice | None) -> Values:
        """Return the form as it describes this voice."""
        if isinstance(voice, Preset):
            return {self.kind: "preset", self.speakers: [voice.speaker], self.style: voice.style}
        return {self.kind: "design", self.description: voice.label if voice else ""}

    def _chips_for(self, description: str, model: str) -> str:
        """`model` is the one that will design, once that is known."""
        followed = None
        if model:
            studio = self._context.studio
            followed = studio.describe(studio.model_for("design"), "design")[1].extension.attributes
        ignored = [name for name in ATTRIBUTES if followed is not None and name not in followed]
        return render(
            "description.chips",
            starters=STARTERS,
            attributes=ATTRIBUTES,
            description=description,
            ignored=ignored,
            model=model,
        )

    def _fit_to_model(self, kind: str, ticked: list[str], language: str) -> Values:
        studio = self._context.studio
        name, config = studio.describe(studio.model_for(kind), kind)
        check_ability(kind, name, config)
        languages = [(known.title(), known) for known in config.languages]
        language = language if language in config.languages else "auto"
        fitted = {self.language: gr.update(choices=languages, value=language)}
        if kind == "design":
            return fitted | {self._designer: name}
        speakers = list(config.speaker_ids)
        ticked = [speaker for speaker in ticked if speaker in speakers] or speakers[:4]
        return fitted | {
            self.speakers: gr.update(choices=speakers, value=ticked),
            self.style: style_for(name, config.follows_style),
        }


def style_for(model: str, follows_style: bool) -> dict[str, Any]:
    """Switch a style box off, and say why, if the model ignores styles."""
    info = "" if follows_style else f"{model} ignores style instructions."
    return gr.update(interactive=follows_style, info=info)


def _with_chip(description: str, event: gr.EventData) -> str:
    if event.action == "starter":
        return STARTERS[event.choice]
    return ATTRIBUTES[event.action].set_in(description, event.choice)
