"""The Script tab reads named lines in saved voices, and lists earlier readings."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import gradio as gr

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import notice, panel, render
from components.state.desk import Kept
from components.widgets.earlier_readings import EarlierReadings
from components.widgets.layout import fold, form_card, outcome_column
from components.widgets.reading_view import ReadingView
from components.widgets.settings import typed_seed
from components.widgets.text_form import TextForm
from components.widgets.work import Work
from studio.library.reading import Reading
from studio.pipeline.plan import make_plan
from studio.pipeline.script import Script, cast_for
from studio.request import Request
from studio.resolve.examples import EXAMPLE_VOICES
from studio.server.tasks import Task
from studio.text.checks import MAX_SCRIPT_CHARACTERS, check_text

_EXAMPLE = """Woman: Good morning. Did you sleep well?
Man (0.9x): Not really. [pause 1s] The train woke me at 5:30.
Woman: Then have some coffee before we start."""


@dataclass
class _Casting:
    cast: dict[str, str] = field(default_factory=dict)  # what this visitor has picked


class ScriptTab:
    """The Script tab lays out the script and its cast beside the reading."""

    def __init__(self, context: Context, tab: gr.Tab) -> None:
        self._context = context
        self._library = context.library
        self._casting = Kept("casting", _Casting)
        with gr.Row():
            with form_card(wide=True):
                self._form = form = TextForm(
                    context,
                    "Script, as Name: text",
                    _EXAMPLE,
                    self._as_cast,
                    in_parts=True,
                    lines=5,
                )
                self._cast = panel(elem_id="cast")
                self._work = work = Work(context, "script", "Read the script")
                with fold("Seed"):
                    self._seed = gr.Textbox(
                        show_label=False,
                        label="Seed",
                        placeholder="A new one",
                        info="Lines spoken from this seed are kept. Clear it to speak all again.",
                    )
                form.add_options()
            with outcome_column():
                inputs = form.inputs | {self._seed}
                self._view = view = ReadingView(context, "reading", work, inputs, self._edited)
                earlier = EarlierReadings(context, view, "readings", scripts=True)

        form.connect([tab.select, self._cast.change])
        show_cast = explaining(self._cast, self._show_cast)
        gr.on([tab.select, form.text.change], show_cast, form.text, self._cast, **LATEST)
        self._cast.click(explaining(self._cast, self._recast), form.text, self._cast, **IN_ORDER)
        form.on_speed(work, view.retime, view.outputs)
        outputs = [self._seed, *view.outputs]
        work.on(work.start.click, self._read, inputs, outputs)
        restored = [*form.restorable, self._seed, self._cast]
        changed = [tab.select, work.ended]
        earlier.connect(changed, self._load, restored)

    def _show_cast(self, text: str) -> Values:
        casting = self._casting.get()
        if text.strip():
            check_text(text, "The script", MAX_SCRIPT_CHARACTERS)
        voices = self._context.voice_names()
        deleted = {voice for voice in casting.cast.values() if voice and voice not in voices}
        casting.cast = {name: voice for name, voice in casting.cast.items() if voice in voices}
        cast = cast_for(text, voices, casting.cast)
        notes = [notice("warning", f"{voice} was deleted; check the cast.") for voice in deleted]
        styles = {voice.name: voice.style_names for voice in self._library.voices.all()}
        shown = render("reading.cast", cast=cast, voices=voices, styles=styles)
        return {self._cast: shown + "".join(notes)}

    def _recast(self, text: str, event: gr.EventData) -> Values:
        casting = self._casting.get()
        if event.action == "examples":
            for voice in EXAMPLE_VOICES:
                self._library.voices.add(voice.name.title(), voice.clip, voice.transcript)
        else:
            casting.cast.pop(event.name, None)
            casting.cast[event.name] = event.value  # last, so that it wins over another spelling
        return self._show_cast(text)

    def _as_cast(self, asked: Request) -> Script:
        cast = self._casting.get().cast
        return Script.partly_cast(asked.text, self._library.voices, cast, asked.options)

    def _script(self, values: Values) -> Script:
        studio = self._context.studio
        asked = self._form.request(values)
        if asked.model == studio.model:  # which may have only presets or designs
            asked = replace(asked, model=studio.model_for("clone") or asked.model)
        cast = self._casting.get().cast
        script = Script.parse(asked.text, self._library.voices, cast, asked.options)
        return replace(self._form.with_options(script, values), seed=typed_seed(values[self._seed]))

    def _edited(self, values: Values) -> Script | None:
        return None if self._form.is_blank(values) else self._script(values)

    def _read(self, values: Values, task: Task[Values]) -> Values:
        plan = make_plan(self._context.studio, self._script(values), task.report)
        at = self._view.at.get()
        at.is_in_form = False  # here the seed box alone says whether a reading is carried on
        return self._view.read(plan, task, lambda reading: {self._seed: str(reading.seed)})

    def _load(self, reading: Reading) -> Values:
        self._casting.get().cast = dict(reading.settings["cast"])
        restored = self._form.restored(reading.source, reading.settings)
        return restored | {self._seed: str(reading.seed)} | self._show_cast(reading.source)
