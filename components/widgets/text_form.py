"""This form takes a text with its language and model, and previews how it will be spoken."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import notice, panel, render, status_line
from components.widgets.layout import fold
from components.widgets.work import Work
from studio.audio.speed import FASTEST, SLOWEST, check_speed
from studio.errors import StudioError
from studio.model.catalog import offered_models, short_name
from studio.pipeline.plan import preview
from studio.pipeline.script import Script, read_script
from studio.request import Request
from studio.text.checks import has_words
from studio.text.codes import CODES
from studio.text.pronunciations import parse_pronunciations, save_list, saved_list

_AUTOMATIC = "Automatic"
_PREVIEWED_CHARACTERS = 10_000  # it is worked out again at each key


def model_choices(context: Context) -> list[tuple[str, str]]:
    """Return the models that a visitor may pick, with the studio's own first."""
    names = offered_models(context.studio.model or _AUTOMATIC)
    return [(short_name(name), name) for name in names]


def named_model(model: str) -> str | None:
    """Return the model that a choice names, or None for the default."""
    return None if model == _AUTOMATIC else model


def language_box(label: str, **look: Any) -> gr.Dropdown:
    """Offer every language, so that a kept one is valid until the model's own are filled in."""
    choices = [(name.title(), name) for name in ("auto", *CODES)]
    return gr.Dropdown(choices, value="auto", label=label, **look)


class TextForm:
    """The text form holds the text box, the options for reading it, and the pronunciation list."""

    def __init__(
        self,
        context: Context,
        label: str,
        text: str,
        as_script: Callable[[Request], Script],
        in_parts: bool,
        lines: int = 2,
    ) -> None:
        """Unless `in_parts`, the text is for one take."""
        self._studio = context.studio
        self._check = context.check
        self._as_script = as_script
        self._in_parts = in_parts
        with gr.Group():
            self.text = gr.Textbox(text, label=label, lines=lines, max_lines=max(2 * lines, 8))
            self._preview = panel(elem_classes="as-spoken")
            self._open = gr.UploadButton(
                "Open a text file", size="sm", visible=in_parts, elem_classes="beside-label"
            )
        self._speed = gr.Slider(
            SLOWEST,
            FASTEST,
            1,
            step=0.05,
            label="Speed",
            info="The pitch is kept, and nothing is spoken again.",
            visible=in_parts,
            render=False,
            elem_classes="speed",
        )
        self.model = gr.Dropdown(model_choices(context), label="Model", min_width=140, render=False)

    def add_options(self) -> None:
        """Add the folded options, wherever the tab wants them."""
        with fold("Speed, language and model" if self._in_parts else "Language and model"):
            self._speed.render()
            with gr.Row():
                self.model.render()
                self.language = language_box("Language", min_width=120)
            self.preprocess = gr.Checkbox(
                True,
                label="Preprocess the text",
                info="Spells numbers out, follows [pause 1.5s], and drops Markdown and emoji.",
            )
            self.split = gr.Checkbox(
                self._in_parts,
                label="Split long text",
                info="Off, it is one continuous take.",
                visible=self._in_parts,
            )
            self._list = gr.Textbox(
                label="Pronunciations", placeholder="SQL = sequel", lines=3, max_lines=8
            )
            self._as_found = gr.Textbox("", label="Pronunciations as found", visible=False)
            self._list_status = status_line()
        self._settings: Values = {"language": self.language, "preprocess": self.preprocess}
        self._settings |= {"split": self.split}
        self.restorable = [self.text, self.model, self._speed, *self._settings.values()]
        self.inputs: set[Any] = {*self.restorable, self._list, self._as_found, self._check}

    def connect(self, opened: Sequence[Any]) -> None:
        """Wire the form up. `opened` are the events after which it is in view."""
        shaping = (
            self.text,
            self.language,
            self.model,
            self.preprocess,
            self.split,
            self._as_found,
        )
        previewed = explaining(self._preview, self._previewed)
        shaped = [*opened, *(control.change for control in shaping)]
        gr.on(shaped, previewed, self.inputs, self._preview, **LATEST)
        gr.on(
            [*opened, self.model.change],
            self._languages,
            [self.model, self.language],
            self.language,
            **LATEST,
        )
        self._open.upload(
            explaining(self._preview, lambda file: {self.text: read_script(Path(file))}),
            self._open,
            [self.text, self._preview],
            **IN_ORDER,
        )
        listed, outputs = [self._list, self._as_found], [self._list_status, self._as_found]
        load = explaining(self._list_status, self._load_list)
        gr.on(list(opened), load, listed, [self._list, *outputs], **LATEST)
        self._list.blur(explaining(self._list_status, self._save_list), listed, outputs, **LATEST)

    def on_speed(
        self, work: Work, retime: Callable[[float, str], Values], outputs: list[Any]
    ) -> None:
        """Call `retime` with the speed and the text when the slider moves, and after each job."""

        def retimed(speed: object, text: str | None) -> Any:
            try:
                checked = check_speed(speed)
            except StudioError:  # It is half typed, and its box brings it into range in the end.
                return gr.skip()
            try:
                return retime(checked, text or "") or gr.skip()
            except StudioError as error:
                return {work.status: notice("error", str(error))}

        # Gradio's preprocessing would raise an error for a half-typed number.
        moved, read = [self._speed.change, work.ended], [self._speed, self.text]
        gr.on(moved, retimed, read, [work.status, *outputs], preprocess=False, **LATEST)

    def is_blank(self, values: Values) -> bool:
        """Say whether the box holds no words."""
        return not has_words(values[self.text] or "")

    def request(self, values: Values) -> Request:
        """Return a request for the text, with no voice yet."""
        typed = values[self._list] or ""
        unsaved = values[self.preprocess] and typed != values[self._as_found]
        return Request(
            values[self.text] or "",
            language=values[self.language],
            model=named_model(values[self.model]),
            preprocess=values[self.preprocess],
            pronunciations=parse_pronunciations(typed) if unsaved else None,
        )

    def script(self, values: Values, request: Request) -> Script:
        """Return a request's text as a script, with the form's options."""
        return self.with_options(self._as_script(request), values)

    def with_options(self, script: Script, values: Values) -> Script:
        """Return the script, to be split, checked and paced as the page says."""
        speed = values[self._speed]
        return replace(script, split=values[self.split], check=values[self._check], speed=speed)

    def restored(self, source: str, settings: dict[str, Any]) -> Values:
        """Return the form as it was for a reading."""
        models = [name for _, name in self.model.choices]
        model = settings["model"] if settings["model"] in models else models[0]
        changes = {control: settings[name] for name, control in self._settings.items()}
        return changes | {
            self.text: source,
            self.model: model,
            self._speed: settings.get("speed", 1),
        }

    def _previewed(self, values: Values) -> Values:
        if self.is_blank(values):
            return {}
        text = values[self.text]
        opening = text[:_PREVIEWED_CHARACTERS]
        opening = opening.rsplit("\n", 1)[0] if opening != text else text
        try:
            script = self.script(values, self.request(values | {self.text: opening}))
            lines, notes = preview(self._studio, script)
        except StudioError as error:  # it may only be half typed
            return {self._preview: notice("note", str(error))}
        if lines == text.strip().splitlines() and not notes:
            return {}
        return {
            self._preview: render("reading.preview", lines=lines, notes=notes, cut=opening != text)
        }

    def _languages(self, model: str, language: str) -> Any:
        with suppress(StudioError):  # speaking reports it
            known = self._studio.describe(named_model(model))[1].languages
            choices = [(name.title(), name) for name in known]
            return gr.update(choices=choices, value=language if language in known else "auto")
        return gr.skip()

    def _load_list(self, typed: str | None, as_found: str) -> Values:
        saved = saved_list()
        if (typed or "") != as_found or saved == as_found:
            return {self._list_status: gr.skip()}
        return {self._list: saved, self._as_found: saved}

    def _save_list(self, typed: str | None, as_found: str) -> Values:
        if (typed := typed or "") == as_found:
            return {}
        words = f"Saved, for every tab and the command line: {save_list(typed, as_found):,} in all."
        return {self._as_found: typed, self._list_status: notice("ready", words)}
