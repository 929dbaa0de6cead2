"""This widget lists the saved showcases, and opens, renames and deletes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gradio as gr

from components.context import IN_ORDER, Context, Values, explaining
from components.markup import notice, panel, render, status_line, when
from components.widgets.layout import fold
from components.widgets.showcase_draft import DRAFT, question
from studio.library.showcase import Showcase
from studio.library.showcases import SavedShowcase
from studio.server.presentation import link_to_saved
from studio.text.names import folded


class SavedShowcases:
    """The list asks before it drops a draft that is not saved, or deletes a showcase."""

    def __init__(self, context: Context) -> None:
        self._showcases = context.library.showcases
        with fold("Saved showcases", elem_id="saved-showcases"):
            self._status = status_line("saved-showcases-status")
            self.listing = panel()

    def connect(
        self,
        open_draft: Callable[[Showcase], Values],
        redraw: Callable[[], Values],
        name: gr.Textbox,
        outputs: list[Any],
    ) -> None:
        """Wire the list up to the draft's panel, whose `outputs` these two functions change."""

        def act(event: gr.EventData) -> Values:
            if event.action == "cancel":
                return self.draw()
            saved = self._showcases.with_id(int(event.showcase))
            if event.action == "name":
                return self.draw(renaming=saved.id)
            if not getattr(event, "sure", False) and (asked := self._ask(event.action, saved)):
                return {self._status: asked}
            changes: Values = {}
            match event.action:
                case "open":
                    changes = open_draft(saved.showcase)
                case "rename":
                    self._showcases.rename(saved.id, event.name)
                    if folded((draft := DRAFT.get().showcase).name) == folded(saved.name):
                        draft.name = changes[name] = event.name.strip()
                case "delete":
                    self._showcases.delete(saved.id)
                    changes[self._status] = notice("ready", f"Deleted {saved.name}.")
            return changes | redraw()

        clicks = [self.listing.click, self._status.click]
        gr.on(clicks, explaining(self._status, act), None, [self._status, *outputs], **IN_ORDER)

    def draw(self, renaming: int | None = None) -> Values:
        """Return the list as it now stands."""
        showcases = self._showcases.all()
        markup = render(
            "showcase.saved", showcases=showcases, renaming=renaming, when=when, link=link_to_saved
        )
        return {self.listing: markup}

    def _ask(self, action: str, saved: SavedShowcase) -> str:
        if action == "delete":
            guests = f"{saved.guests} guest{'s' if saved.guests > 1 else ''}"
            ratings = f", with the ratings of {guests}" if saved.guests else ""
            text = f"Delete “{saved.name}”{ratings}? Its takes and voices stay in the Library."
            return question(text, "Delete it", action, showcase=saved.id, sure=True)
        if action == "open" and self._draft_is_unsaved():
            text = f"The showcase above is not saved. Open “{saved.name}” in its place?"
            return question(text, "Open it", action, showcase=saved.id, sure=True)
        return ""

    def _draft_is_unsaved(self) -> bool:
        readings = DRAFT.get().showcase.readings
        is_saved = any(one.showcase.readings == readings for one in self._showcases.all())
        return any(take for _, _, take in readings) and not is_saved
