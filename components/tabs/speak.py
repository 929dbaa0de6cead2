"""The Speak tab plays and draws one take as it is made, or reads a long text in parts."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

import gradio as gr

from components.context import QUIETLY, Context, Values
from components.figures.take_figure import growing_figure
from components.live import Channels, Pacer
from components.markup import notice, render
from components.widgets.earlier_readings import EarlierReadings
from components.widgets.reading_view import Following, ReadingView
from components.widgets.take_view import ShownTake, TakeView
from components.widgets.voice_form import VoiceForm
from components.widgets.work import POLL_SECONDS, Work
from studio.audio import FRAME_MS
from studio.errors import StudioError
from studio.library.reading import Reading
from studio.library.take_files import load_take
from studio.pipeline.plan import Plan, make_plan
from studio.pipeline.script import Script
from studio.pipeline.speaking import speak_one
from studio.resolve.examples import STORED_TAKES, StoredTake
from studio.server.tasks import Task
from studio.take import Take, Update

RUN_ON_MS = 10_000
_FIRST_DRAW_SECONDS = 0.5
_REDRAW_SECONDS = 2  # the browser may share its cores with the model


class SpeakTab:
    """The Speak tab lays out the form on one side, and the take or the reading on the other."""

    def __init__(self, context: Context, tab: gr.Tab, loading: Task[None], live: Channels) -> None:
        self._context = context
        self._loading = loading
        self._live = live
        self._speeds: dict[str, float] = {}  # of each model's last take, in ms a frame
        self._channel = gr.Textbox(visible=False)
        with gr.Row():
            with gr.Column(scale=3, min_width=350):
                self.form = form = VoiceForm(context, "reference", in_parts=True)
                self._work = work = Work(context, "speak", "Generate")
                gr.Checkbox(
                    True,
                    label="Play it as it is made",
                    container=False,
                    elem_id="play-live",
                    elem_classes="bare",
                    interactive=True,
                )
                form.add_examples_and_settings()
            with gr.Column(scale=8, min_width=340):
                with gr.Column(
                    visible=False, elem_id="growing", elem_classes="card"
                ) as self._growing:
                    self._growing_figure = gr.Plot(
                        show_label=False, container=False, elem_classes="figure"
                    )
                self._view = view = TakeView("take", render("parts.welcome"))
                work.buttons.append(view.run_on)
                self._reading = reading = ReadingView(
                    context, "long-take", work, form.inputs, self._edited
                )
                with gr.Row(elem_id="stored-takes", elem_classes="tight"):
                    gr.Markdown("Stored takes by mini:")
                    buttons = {
                        stored: gr.Button(stored.title, size="sm") for stored in STORED_TAKES
                    }
                earlier = EarlierReadings(context, reading, "long-takes", scripts=False)

        form.connect([context.page.load, tab.select], work)
        context.page.load(self._watch_loading, None, [context.banner, *view.outputs], **QUIETLY)
        for stored, button in buttons.items():
            opened = [*view.outputs, *reading.outputs]
            button.click(partial(self._open_instead, stored), reading.at, opened, **QUIETLY)
        outputs = [*view.outputs, *reading.outputs, self._growing, self._growing_figure]
        inputs = form.inputs | {self._channel, reading.at}
        listening = self._channel, "onsetListen()"
        generating = work.on(work.start.click, self._generate, inputs, outputs, listening)
        reading.after(generating)
        changed = [context.page.load, tab.select, generating.then, reading.acted.then]
        earlier.connect(changed, self._load, set(), [*form.restorable, *view.outputs], view.hide)
        work.on(view.run_on.click, self._run_on, {view.shown}, outputs)

    def _watch_loading(self) -> Iterator[Values]:
        loading, banner = self._loading, self._context.banner
        while not loading.finished.is_set():
            yield {banner: notice("busy", loading.step, loading.share)}
            loading.finished.wait(POLL_SECONDS)
        if loading.error and not self._context.studio.running:
            words = f"{loading.error} Meanwhile, here is a stored take."
            yield {banner: notice("error", words), **self._open(STORED_TAKES[0])}
        else:
            yield {banner: self._context.model_notice()}

    def _open(self, stored: StoredTake) -> Values:
        take = load_take(stored.trace, stored.audio)
        return self._view.show(ShownTake(take, self._context.served, "Stored example"))

    def _open_instead(self, stored: StoredTake, at: Following) -> Values:
        return self._reading.close(at) | self._open(stored)

    def _load(self, reading: Reading, _: Values) -> Values:
        return self.form.restored(reading, self._reading.reader.first_request(reading))

    def _edited(self, values: Values) -> Script | None:
        return None if self.form.is_blank(values) else self.form.script(values)

    def _generate(self, values: Values, task: Task[Values]) -> Values:
        at: Following = values[self._reading.at]
        with closing(self._live.claim(values[self._channel])) as channel:
            plan = make_plan(self._context.studio, self.form.script(values), task.report)
            if plan.is_one_take:
                if at.reading:
                    task.interim.append(self._reading.close(at))
                pacer = Pacer(channel, plan.parts[0].text, self._speeds.get(plan.model.source))
                return self._speak(plan, task, pacer)
        return self._reading.read(plan, at, task, lambda _: self._view.hide())

    def _run_on(self, values: Values, task: Task[Values]) -> Values:
        """The seed repeats the take, so running on is the same request with a later end."""
        script = Script.of(values[self._view.shown].take.request, split=False)
        return self._speak(make_plan(self._context.studio, script, task.report), task, None)

    def _speak(self, plan: Plan, task: Task[Values], pacer: Pacer | None) -> Values:
        """With a pacer, the take is heard and drawn as it grows."""
        assert plan.whole is not None
        run_on_ms = plan.whole.request.run_on_ms + RUN_ON_MS
        plan = replace(plan, whole=plan.whole.changed(run_on_ms=run_on_ms))
        so_far = ""
        early: list[Take] = []
        drawn_at = 0.0
        not_growing = {self._growing: gr.update(visible=False), self._growing_figure: None}

        def on_update(update: Update) -> None:
            nonlocal so_far, drawn_at
            so_far = f": {update.frames * FRAME_MS / 1000:.1f} s so far"
            drawn_at = drawn_at or time.monotonic() - _REDRAW_SECONDS + _FIRST_DRAW_SECONDS
            if pacer is None or early:
                return
            pacer.add(update)
            # A guard has fired: trim and report are complete while off runs on.
            if update.take and not update.finished:
                early.append(update.take)
                task.interim.append(self._show(update.take, final=False) | not_growing)
            elif not update.finished and time.monotonic() - drawn_at > _REDRAW_SECONDS:
                figure, drawn_at = growing_figure(update.so_far()), time.monotonic()
                shown = {self._growing: gr.update(visible=True), self._growing_figure: figure}
                task.interim.append(shown)

        def report(step: str, share: float | None) -> None:
            task.report(step + so_far, share)

        task.interim.append(not_growing)
        try:
            take = speak_one(self._context.studio, plan, report, on_update)
        except StudioError:
            if early:  # it is on the page as a finished take
                self._work.keep(*early)
            raise
        self._speeds[plan.model.source] = take.timing.ms_per_frame
        return self._work.keep(take)[1] | self._show(take, final=True) | not_growing

    def _show(self, take: Take, final: bool) -> Values:
        can_run_on = not (take.ended or len(take.frames) == take.request.max_frames)
        run_on = {self._view.run_on: gr.update(visible=can_run_on, interactive=final)}
        return self._view.show(ShownTake(take, self._context.served)) | run_on
