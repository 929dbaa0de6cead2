"""This list shows the library's readings, and opens, loads and deletes them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gradio as gr

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import panel, render, status_line, when
from components.state.desk import Kept
from components.widgets.reading_view import ReadingView
from studio.errors import StudioError
from studio.library.reading import Reading

_LISTED = 5
Load = Callable[[Reading], Values]


@dataclass
class _Paging:
    page: int = 0


class EarlierReadings:
    """This class lists every reading under Script, and those of one voice under Speak."""

    def __init__(self, context: Context, view: ReadingView, elem_id: str, scripts: bool) -> None:
        """With `scripts`, it is those that can be loaded; otherwise it is one voice's texts."""
        self._readings = context.library.readings
        self._view = view
        self._scripts = scripts
        self._paging = Kept(elem_id, _Paging)
        self._status = status_line(f"{elem_id}-status")
        self._list = panel(elem_id=elem_id, elem_classes="readings")

    def connect(
        self,
        changed: Sequence[Callable[..., Any]],
        load: Load,
        outputs: list[Any],
        on_open: Callable[[], Values] = dict,
    ) -> None:
        """List anew after each `changed` event. `load` puts a reading back into the tab's form."""
        self._load = load
        self._on_open = on_open
        own = [self._status, self._list]
        for event in changed:
            event(explaining(self._status, self._listed), None, own, **LATEST)
        self._list.click(
            explaining(self._status, self._act),
            None,
            list(dict.fromkeys([*own, *outputs, *self._view.outputs])),
            **IN_ORDER,
        )

    def _listed(self) -> Values:
        paging = self._paging.get()
        entries = self._readings.newest(_LISTED + 1, paging.page * _LISTED, self._scripts)
        if paging.page and not entries:
            paging.page -= 1
            return self._listed()
        listing = render(
            "reading.earlier",
            entries=entries[:_LISTED],
            page=paging.page,
            more=bool(entries[_LISTED:]),
            scripts=self._scripts,
            when=when,
        )
        return {self._list: listing}

    def _act(self, event: gr.EventData) -> Values:
        at = self._view.at.get()
        changes: Values = {}
        if event.action == "page":
            self._paging.get().page = max(int(event.page), 0)
        elif at.busy:
            raise StudioError("A reading is being spoken; stop it first.")
        elif event.action == "delete":
            self._readings.delete(int(event.reading))
            changes = self._view.close() if at.reading == int(event.reading) else {}
        else:
            reading = self._readings.open(int(event.reading))
            is_loaded = event.action == "edit"
            changes = self._load(reading) if is_loaded else {}
            changes |= self._on_open() | self._view.open(reading.id, is_in_form=is_loaded)
        return changes | self._listed()
