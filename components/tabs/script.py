"""The Script tab: named lines, the saved voices that speak them, and earlier readings."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import gradio as gr

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import panel, render, status_line, when
from components.widgets.reading_view import Following, ReadingView
from components.widgets.settings import typed_seed
from components.widgets.text_form import TextForm
from components.widgets.work import Work
from studio.errors import StudioError
from studio.pipeline.script import Script, cast_for
from studio.resolve.examples import EXAMPLE_VOICES
from studio.server.tasks import Task
from studio.text.checks import MAX_SCRIPT_CHARACTERS, check_text

_EXAMPLE = """Woman: Good morning. Did you sleep well?
Man: Not really. [pause 1s] The train woke me at 5:30.
Woman: Then have some coffee before we start."""
_LISTED = 5


@dataclass
class _Desk:
    cast: dict[str, str] = field(default_factory=dict)  # what this visitor has picked
    page: int = 0


class ScriptTab:
    def __init__(self, context: Context, tab: gr.Tab) -> None:
        self._context, self._library, self._desk = context, context.library, gr.State(_Desk())
        with gr.Row():
            with gr.Column(scale=4, min_width=350):
                self._form = form = TextForm(
                    context,
                    "Script, as Name: text",
                    _EXAMPLE,
                    lambda like: Script.uncast(like.text, like),
                    in_parts=True,
                    lines=7,
                )
                self._cast = panel(elem_id="cast")
                self._work = work = Work(context, "script", "Read the script")
                self._seed = gr.Textbox(
                    label="Seed",
                    placeholder="A new one",
                    info="Lines already spoken from this seed are kept. Clear it to start afresh.",
                )
                form.add_options()
            with gr.Column(scale=7, min_width=340):
                self._view = view = ReadingView(context, "reading", work)
                self._status = status_line("readings-status")
                self._earlier = panel(elem_id="readings")

        form.connect([tab.select])
        cast, listed = explaining(self._cast, self._casting), explaining(self._status, self._listed)
        gr.on([tab.select, form.text.change], cast, [self._desk, form.text], self._cast, **LATEST)
        recast = explaining(self._cast, self._recast)
        self._cast.click(recast, [self._desk, form.text], self._cast, **IN_ORDER)
        inputs = form.inputs | {self._desk, self._seed, view.at}
        reading = work.on(work.start.click, self._read, inputs, [self._seed, *view.outputs])
        view.after(reading)
        for event in (tab.select, reading.then):
            event(listed, self._desk, [self._status, self._earlier], **LATEST)
        restored = [*form.restorable, self._seed, self._cast]
        self._earlier.click(
            explaining(self._status, self._act),
            [self._desk, view.at],
            [self._status, self._earlier, *restored, *view.outputs],
            **IN_ORDER,
        )

    def _casting(self, desk: _Desk, text: str) -> Values:
        if text.strip():
            check_text(text, "The script", MAX_SCRIPT_CHARACTERS)
        voices = self._context.voice_names()
        desk.cast = {name: voice for name, voice in desk.cast.items() if voice in voices}
        cast = cast_for(text, voices, desk.cast)
        return {self._cast: render("reading.cast", cast=cast, voices=voices)}

    def _recast(self, desk: _Desk, text: str, event: gr.EventData) -> Values:
        if event.action == "examples":
            for voice in EXAMPLE_VOICES:
                self._library.voices.add(voice.name.title(), voice.clip, voice.transcript)
        else:
            desk.cast = {n: v for n, v in desk.cast.items() if n != event.name}
            desk.cast[event.name] = event.value  # last, so that it wins over another spelling
        return self._casting(desk, text)

    def _read(self, values: Values, task: Task[Values]) -> Values:
        like = self._form.request(values)
        if like.model == self._context.studio.model:  # which may have only presets or designs
            like = replace(like, model=self._context.studio.model_for("clone") or like.model)
        script = Script.parse(like.text, self._library.voices, values[self._desk].cast, like)
        script = replace(
            self._form.with_options(script, values), seed=typed_seed(values[self._seed])
        )
        return self._view.read(
            script, values[self._view.at], task, lambda r: {self._seed: str(r.seed)}
        )

    def _listed(self, desk: _Desk) -> Values:
        entries = self._library.readings.newest(_LISTED + 1, desk.page * _LISTED)
        if desk.page and not entries:
            desk.page -= 1
            return self._listed(desk)
        listing = partial(render, "reading.earlier", page=desk.page, when=when)
        return {self._earlier: listing(entries=entries[:_LISTED], more=bool(entries[_LISTED:]))}

    def _act(self, desk: _Desk, at: Following, event: gr.EventData) -> Values:
        changes: Values = {}
        if event.action == "page":
            desk.page = max(int(event.page), 0)
        elif at.busy:
            raise StudioError("A reading is being spoken; stop it first.")
        elif event.action == "delete":
            self._library.readings.delete(int(event.reading))
            changes = self._view.close(at) if at.reading == int(event.reading) else {}
        elif event.action == "open":
            changes = self._view.open(at, int(event.reading))
        else:
            changes = self._view.open(at, int(event.reading)) | self._edit(desk, int(event.reading))
        return changes | self._listed(desk)

    def _edit(self, desk: _Desk, number: int) -> Values:
        reading = self._library.readings.open(number)
        desk.cast = dict(reading.settings["cast"])
        restored = self._form.restored(reading.source, reading.settings)
        return restored | {self._seed: str(reading.seed)} | self._casting(desk, reading.source)
