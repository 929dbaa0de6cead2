"""This form shows a guest the voices, each with that guest's own stars and comment."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import gradio as gr

from components.context import IN_ORDER, LATEST, Values, explaining
from components.markup import notice, panel, render, status_line
from components.state.desk import visitor_id
from studio.errors import StudioError
from studio.library.ratings import MAX_GUEST_NAME_CHARACTERS, STARS, Guest, RatingError, Ratings
from studio.library.showcase import Exhibit
from studio.pipeline.stage import Stage

_FAILED = "Ratings cannot be stored just now. The host's terminal says why."


class RatingForm:
    """The form stores each change at once, and never draws anything of another guest's."""

    def __init__(self, ratings: Ratings, showcase: int | None) -> None:
        self._ratings = ratings
        self._showcase = showcase
        self._shown: dict[str, Exhibit] = {}
        with gr.Column(elem_id="guest-rating"):
            self.stage = panel(notice("busy", "Preparing the voices"), elem_id="guest-voices")
            name = gr.Textbox(
                label="Your name (optional)",
                info="Only the host sees your ratings and comments. They are saved as you go.",
                max_lines=1,
                max_length=MAX_GUEST_NAME_CHARACTERS,
            )
            self._status = status = status_line("rating-status")
        self.stage.click(explaining(status, self._act), name, [status], **IN_ORDER)
        name.input(explaining(status, self._sign), name, [status], **LATEST)

    def draw(self, stage: Stage) -> str:
        """Render the voices, which are then the ones that can be rated."""
        self._shown = {column.voice.voice_id: column.voice for column in stage.columns}
        own = {r.voice_id: r for r in self._ratings.of(self._showcase, visitor_id())}
        approved = self._showcase is not None  # The host was asked about any suspect reading.
        return render("guest.voices", stage=stage, approved=approved, own=own, stars=STARS)

    def _act(self, name: str, event: gr.EventData) -> Values:
        if (voice := self._shown.get(event.voice)) is None:
            raise StudioError("That voice is no longer shown; reload the page.")
        guest = Guest(visitor_id(), name)
        with _naming_no_folder():
            if event.action == "rate":
                stars = int(event.value) or None
                self._ratings.rate(self._showcase, guest, voice, stars)
                what = f"{stars} of {STARS[-1]} stars" if stars else "no rating"
            else:
                self._ratings.comment(self._showcase, guest, voice, event.value)
                what = "your comment" if event.value.strip() else "no comment"
        return {self._status: notice("ready", f"Saved for {voice.name}: {what}.")}

    def _sign(self, name: str) -> Values:
        with _naming_no_folder():
            self._ratings.sign(self._showcase, Guest(visitor_id(), name))
        return {}


@contextmanager
def _naming_no_folder() -> Iterator[None]:
    try:
        yield
    except RatingError:
        raise
    except StudioError as error:
        logging.getLogger(__name__).error(str(error))
        raise StudioError(_FAILED) from None
