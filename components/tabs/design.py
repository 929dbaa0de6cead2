"""The Design tab makes candidates from a description, and keeps one as a voice or a style."""

from __future__ import annotations

from itertools import count

import gradio as gr

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import notice, panel, render
from components.state.desk import Kept
from components.widgets.candidates import Board
from components.widgets.clip_saver import style_saved
from components.widgets.description_form import DescriptionForm
from components.widgets.layout import fold, form_card, outcome_column
from components.widgets.showcase_panel import ShowcasePanel
from components.widgets.work import Work
from studio.pipeline.speaking import speak_takes
from studio.server.tasks import Task


class DesignTab:
    """The Design tab lays out the description beside the candidates and the showcase."""

    def __init__(self, context: Context, tab: gr.Tab) -> None:
        self._context = context
        self._board = Kept("board", Board)
        with gr.Row():
            with form_card():
                self._form = form = DescriptionForm(context)
                self._work = work = Work(context, "design", "Make candidates")
                with fold("Number, language and models"):
                    form.add_options()
                    self._models = panel(elem_id="design-models")
                    preload = gr.Button("Load both models now", size="sm")
            with outcome_column():
                self._cards = panel(render("design.welcome"), elem_id="candidates")
                self._showcase = showcase = ShowcasePanel(context, form.language)

        form.connect(tab)
        showcase.connect(tab)
        gr.on(
            [tab.select, form.kind.change],
            explaining(self._models, self._name_models),
            form.kind,
            self._models,
            **LATEST,
        )
        work.buttons.append(preload)
        inputs = form.inputs | {context.check}
        work.on(work.start.click, self._make, inputs, [])
        gr.on(
            [tab.select, work.ended],
            explaining(self._cards, self._draw),
            None,
            self._cards,
            **LATEST,
        )
        work.on(preload.click, self._preload, {form.kind}, [])
        controls = [form.kind, form.description, form.speakers, form.style]
        self._cards.click(
            explaining(work.status, self._act),
            None,
            [self._cards, work.status, *showcase.outputs, *controls],
            **IN_ORDER,
        )

    def _name_models(self, kind: str) -> Values:
        studio = self._context.studio
        first, second = (studio.describe(studio.model_for(k), k)[0] for k in (kind, "clone"))
        words = f"Candidates come from {first}, and kept voices speak with {second}."
        return {self._models: render("parts.caption", text=words)}

    def _preload(self, values: Values, task: Task[Values]) -> Values:
        self._context.studio.load_for([values[self._form.kind], "clone"], task.report)
        return {self._work.status: notice("ready", "Ready: no step will wait for a model.")}

    def _make(self, values: Values, task: Task[Values]) -> Values:
        board = self._board.get().refreshed(self._context)
        parent = board.pinned
        requests = self._form.requests(values, parent.take.request.seed if parent else None)
        check = values[self._context.check]
        takes = speak_takes(self._context.studio, requests, task.report, check=check)
        ids, told = self._work.keep(*takes)
        board.add_round(takes, ids, parent)
        return told

    def _act(self, event: gr.EventData) -> Values:
        board = self._board.get().refreshed(self._context)
        chosen = board.numbered(int(event.number))
        if event.action == "refine":
            board.pin(chosen)
            filled = self._form.filled_with(chosen.take.request.voice) if board.refining else {}
            return self._draw() | filled
        if chosen.kept_as:
            return self._draw()
        voices = self._context.library.voices
        if event.action == "keep style":
            style = voices.add_style_from_take(event.owner, event.style, chosen.take)
            owner = voices.get(event.owner)
            chosen.mark_kept(owner.name_in(style.name), style)
            told = {self._work.status: style_saved(owner, style)}
            return self._draw() | self._showcase.adding(chosen.kept_as) | told
        taken = {name.casefold() for name in self._context.voice_names()}
        name = event.name.strip() or next(
            f"Voice {n}" for n in count(1) if f"voice {n}" not in taken
        )
        saved = voices.add_from_take(name, chosen.take)
        chosen.mark_kept(saved.name, saved)
        return self._draw() | self._showcase.adding(chosen.kept_as)

    def _draw(self) -> Values:
        board = self._board.get().refreshed(self._context)
        if not board.candidates:
            return {self._cards: render("design.welcome")}
        owners = [voice.name for voice in self._context.library.voices.all() if not voice.blend]
        return {self._cards: render("design.cards", board=board, owners=owners)}
