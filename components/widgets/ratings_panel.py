"""This panel shows the host what guests thought of the voices."""

from __future__ import annotations

from dataclasses import dataclass

import gradio as gr

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import panel, render, status_line
from components.state.desk import Kept
from components.widgets.layout import fold
from components.widgets.showcase_draft import DRAFT
from studio.evaluation.rating_results import Results

_WITHOUT_SHOWCASE = 0  # which is no showcase's id


@dataclass
class _Choice:
    showcase: int | None = None


class RatingsPanel:
    """The ratings panel shows one showcase's results as tables, and offers them as a CSV."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._library = context.library
        self._choice = Kept("ratings", _Choice)
        with fold("Guests' ratings", elem_id="ratings"):
            self._results = panel()
            self._status = status_line("ratings-status")

    def connect(self, tab: gr.Tab) -> None:
        """Wire the panel up."""
        outputs = [self._results, self._status]
        self._results.click(explaining(self._status, self._act), None, outputs, **IN_ORDER)
        draw = explaining(self._status, self._draw)
        gr.on([self._context.page.load, tab.select], draw, None, outputs, **LATEST)

    def _act(self, event: gr.EventData) -> Values:
        chosen = self._choice.get().showcase = int(event.showcase)
        if event.action == "clear":
            self._library.ratings.clear(chosen or None)
        if event.action != "csv":
            return self._draw()
        saved = self._library.showcases.with_id(chosen) if chosen else None
        stem = f"{saved.name} ratings" if saved else "ratings"
        table = Results.of(self._library, saved).as_csv()
        offer = DRAFT.get().offer(self._context.served, stem, ".csv", table)
        return self._draw() | {self._status: offer}

    def _draw(self) -> Values:
        rated = {one.id: one for one in self._library.showcases.all() if one.guests}
        choices = {one.id: one.name for one in rated.values()}
        if self._library.ratings.of(None):
            choices[_WITHOUT_SHOWCASE] = "Voices outside a showcase"
        chosen = self._choice.get().showcase
        if chosen is None or chosen not in choices:
            chosen = next(iter(choices), _WITHOUT_SHOWCASE)
        results = Results.of(self._library, rated.get(chosen))
        markup = render("showcase.ratings", choices=choices, chosen=chosen, results=results)
        return {self._results: markup}
