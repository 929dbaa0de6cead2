"""The Design tab makes candidates from a description, and keeps one as a voice."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count

import gradio as gr
import numpy as np

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import notice, panel, render
from components.served import ServedFiles
from components.widgets.description_form import DescriptionForm
from components.widgets.showcase_panel import ShowcasePanel
from components.widgets.work import Work
from studio.audio.levels import outline
from studio.errors import StudioError
from studio.pipeline.speaking import speak_takes
from studio.server.tasks import Task
from studio.take import Take

_OUTLINE_BARS = 64


@dataclass
class Candidate:
    """A candidate holds one take of a described voice, and the name that it was kept under."""

    number: int
    take: Take
    files: ServedFiles
    kept_as: str = ""

    @property
    def url(self) -> str:
        """The browser plays it from here."""
        return self.files.sound(f"candidate-{self.number}", self.take.heard)

    @property
    def outline(self) -> list[float]:
        """These are the heights of the bars that its card draws."""
        return outline(np.abs(self.take.heard()), _OUTLINE_BARS)


@dataclass
class Board:
    """A board holds one visitor's candidates."""

    candidates: list[Candidate] = field(default_factory=list)
    refining: Candidate | None = None
    made: int = 0


class DesignTab:
    """The Design tab lays out the description beside the candidates and the showcase."""

    def __init__(self, context: Context, tab: gr.Tab) -> None:
        self._context = context
        self._board = gr.State(Board())
        with gr.Row():
            with gr.Column(scale=3, min_width=350):
                self._form = form = DescriptionForm(context)
                self._work = work = Work(context, "design", "Make candidates")
                with gr.Row(elem_classes="tight"):
                    present = gr.Button("Presentation view", size="sm", elem_id="present")
                    preload = gr.Button("Load both models now", size="sm", elem_classes="technical")
                self._models = panel(elem_id="design-models", elem_classes="technical")
            with gr.Column(scale=8, min_width=340):
                self._cards = panel(render("design.welcome"), elem_id="candidates")
                self._showcase = showcase = ShowcasePanel(context, form.language)

        form.connect(tab)
        showcase.connect(tab)
        present.click(None, js="() => { document.body.classList.toggle('presenting') }")
        gr.on(
            [tab.select, form.kind.change],
            explaining(self._models, self._name_models),
            form.kind,
            self._models,
            **LATEST,
        )
        work.buttons.append(preload)
        inputs = form.inputs | {self._board, context.check}
        work.on(work.start.click, self._make, inputs, [self._cards])
        work.on(preload.click, self._preload, {form.kind}, [])
        controls = [form.kind, form.description, form.speakers, form.style]
        self._cards.click(
            explaining(work.status, self._act),
            [self._board, showcase.voices],
            [self._cards, work.status, showcase.voices, showcase.added, *controls],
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
        board: Board = values[self._board]
        parent = board.refining
        requests = self._form.requests(values, parent.take.request.seed if parent else None)
        check = values[self._context.check]
        takes = speak_takes(self._context.studio, requests, task.report, check=check)
        kept, files = self._work.keep(*takes)[1], ServedFiles(self._context.served)
        fresh = [
            Candidate(number, take, files) for number, take in enumerate(takes, board.made + 1)
        ]
        board.candidates, board.made = [parent, *fresh] if parent else fresh, fresh[-1].number
        return kept | self._draw(board)

    def _act(self, board: Board, showcased: list[str], event: gr.EventData) -> Values:
        chosen = next((c for c in board.candidates if c.number == int(event.number)), None)
        if chosen is None:
            raise StudioError("That candidate has expired from the page; it is in the Library.")
        if event.action == "refine":
            board.refining = None if board.refining is chosen else chosen
            filled = self._form.filled_with(chosen.take.request.voice) if board.refining else {}
            return self._draw(board) | filled
        if chosen.kept_as:
            return {}
        taken = {name.casefold() for name in self._context.voice_names()}
        name = event.name.strip() or next(
            f"Voice {n}" for n in count(1) if f"voice {n}" not in taken
        )
        chosen.kept_as = self._context.library.voices.add_from_take(name, chosen.take).name
        return self._draw(board) | self._showcase.adding(chosen.kept_as, showcased)

    def _draw(self, board: Board) -> Values:
        return {self._cards: render("design.cards", board=board)}
