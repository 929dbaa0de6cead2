"""The Speak tab: the form on one side, the take on the other, and what happens between them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import gradio as gr

from components.context import QUIETLY, Context, Values
from components.markup import notice, render
from components.take_view import ShownTake, TakeView
from components.task import Task
from components.voice_form import VoiceForm
from components.work import POLL_SECONDS, Work
from studio.audio import FRAME_MS
from studio.errors import StudioError
from studio.examples import STORED_TAKES, StoredTake
from studio.export import load_take
from studio.request import Request
from studio.take import Take, Update

RUN_ON_MS = 10_000


class SpeakTab:
    def __init__(self, context: Context, tab: gr.Tab, loading: Task[None]) -> None:
        self._context, self._loading = context, loading
        with gr.Row():
            with gr.Column(scale=3, min_width=350):
                self._form = form = VoiceForm(context, "reference")
                self._work = work = Work(context, "speak", "Generate")
                form.add_examples_and_settings()
            with gr.Column(scale=8, min_width=340):
                self._view = view = TakeView("take", render("parts.welcome"))
                with gr.Row(elem_id="stored-takes", elem_classes="tight"):
                    gr.Markdown("Stored takes by mini:")
                    buttons = {
                        stored: gr.Button(stored.title, size="sm") for stored in STORED_TAKES
                    }

        form.connect([context.page.load, tab.select])
        context.page.load(self._watch_loading, None, [context.banner, *view.outputs], **QUIETLY)
        for stored, button in buttons.items():
            button.click(partial(self._open, stored), None, view.outputs, **QUIETLY)
        work.buttons.append(view.run_on)
        work.on(work.start.click, self._generate, form.inputs, view.outputs)
        work.on(view.run_on.click, self._run_on, {view.shown}, view.outputs)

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

    def _generate(self, values: Values, task: Task[Values]) -> Values:
        request = replace(self._form.request(values), run_on_ms=RUN_ON_MS)
        return self._speak(request, task, show_early=True)

    def _run_on(self, values: Values, task: Task[Values]) -> Values:
        """The seed repeats the take, so running on is the same request with a later end."""
        request = values[self._view.shown].take.request
        longer = replace(request, run_on_ms=request.run_on_ms + RUN_ON_MS)
        return self._speak(longer, task, show_early=False)

    def _speak(self, request: Request, task: Task[Values], show_early: bool) -> Values:
        so_far, early = "", list[Take]()

        def on_update(update: Update) -> None:
            nonlocal so_far
            so_far = f": {update.frames * FRAME_MS / 1000:.1f} s so far"
            # A guard has fired: trim and report are complete while off runs on.
            if show_early and update.take and not update.finished:
                early.append(update.take)
                task.interim.append(self._show(update.take, final=False))

        def report(step: str, share: float | None) -> None:
            task.report(step + so_far, share)

        try:
            (take,) = self._context.studio.speak_all([request], report, on_update)
        except StudioError:
            if early:  # it is on the page as a finished take
                self._work.keep(*early)
            raise
        return self._work.keep(take)[1] | self._show(take, final=True)

    def _show(self, take: Take, final: bool) -> Values:
        can_run_on = not (take.ended or len(take.frames) == take.request.max_frames)
        run_on = {self._view.run_on: gr.update(visible=can_run_on, interactive=final)}
        return self._view.show(ShownTake(take, self._context.served)) | run_on
