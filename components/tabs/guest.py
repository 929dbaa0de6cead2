"""Guests hear chosen voices, and try their own lines. Their page has no library and no files."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import gradio as gr
import numpy as np

from components.context import QUIETLY, Values
from components.markup import check_switch, notice, panel, render
from components.widgets.work import POLL_SECONDS, Work
from studio.audio import Samples
from studio.core import Studio
from studio.errors import CancelledError, StudioError
from studio.library.voice_file import SavedVoice
from studio.pipeline.checking import checks_by_default
from studio.pipeline.listening import Listener, say_whole
from studio.pipeline.plan import lay_out, make_plan
from studio.pipeline.script import Script
from studio.progress import Progress
from studio.request import Request
from studio.server.tasks import Task
from studio.take import Take
from studio.templates import as_data_url
from studio.text.checks import check_text

MAX_LINE_CHARACTERS = 500
_MOST_PAUSE_MS = 10_000
_LINES_KEPT = 6
_FAILED = "That could not be spoken. The host's terminal says why."


@dataclass(frozen=True)
class _Said:
    voice: str
    text: str
    url: str  # which holds the audio itself, so there is nothing for another guest to fetch
    suspect: bool
    unchecked: bool  # Guests are not told why, since the reason may name a file.


class GuestPage:
    """In guest mode, this is the only page."""

    def __init__(self, studio: Studio, voices: Sequence[SavedVoice], lines: Sequence[str]) -> None:
        self._studio = studio
        self._voices = {voice.name: voice for voice in voices}
        for line in lines:
            check_text(line, "A guest line", MAX_LINE_CHARACTERS)
        self.loading = Task(lambda task: self._showcase(lines, task.report))

    def build(self, page: gr.Blocks) -> None:
        """Lay the page out, and wire it up."""
        with gr.Column(elem_id="guest"):
            line = "All speech on this page is synthetic."
            panel(render("parts.masthead", title="Voices", line=line), elem_id="masthead")
            stage = panel(notice("busy", "Preparing the voices"), elem_id="guest-voices")
            with gr.Group():
                names = list(self._voices)
                self._voice = gr.Radio(names, value=names[0], label="Voice")
                self._text = gr.Textbox(
                    label="Your line", placeholder="Type anything, and press Enter", max_lines=6
                )
            self._check = check_switch(checks_by_default(), visible=checks_by_default())
            work = Work(None, "guest", "Say it")
            self._takes, self._history = panel(elem_id="guest-takes"), gr.State([])
        page.load(self._watch_loading, None, stage, **QUIETLY)
        for event in (work.start.click, self._text.submit):
            inputs = {self._voice, self._text, self._check, self._history}
            work.on(event, self._try, inputs, [self._takes])

    def _watch_loading(self) -> Iterator[str]:
        while not self.loading.finished.wait(POLL_SECONDS):
            yield notice("busy", "Preparing the voices", self.loading.share)
        yield self.loading.result or notice("error", _FAILED)

    def _showcase(self, lines: Sequence[str], progress: Progress) -> str:
        samples = {
            v: [self._say(v, line, progress) for line in lines] for v in self._voices.values()
        }
        about = self._studio.describe(self._studio.model_for("clone"))[1].extension.about
        return render("guest.voices", samples=samples, about=about)

    def _try(self, values: Values, task: Task[Values]) -> Values:
        text, history = values[self._text] or "", values[self._history]
        check_text(text, "Your line", MAX_LINE_CHARACTERS)
        # Laid out first, since a fault in the text is the one kind that a guest may be told of.
        model = self._studio.choose(self._studio.model_for("clone"))
        if sum(lay_out(Script.of(Request(text)), model).layout.marks_ms.values()) > _MOST_PAUSE_MS:
            raise StudioError(f"A line's pauses can add up to {_MOST_PAUSE_MS // 1000} s.")
        check = values[self._check] and checks_by_default()  # A guest cannot overrule the host.
        said = self._say(self._voices[values[self._voice]], text, task.report, check)
        history[:] = [said, *history][:_LINES_KEPT]
        return {self._takes: render("guest.takes", history=history)}

    def _say(
        self, voice: SavedVoice, text: str, progress: Progress, check: bool | None = None
    ) -> _Said:
        audio: list[Samples] = []
        takes: list[Take] = []
        listener = Listener(audio.append, lambda take, _: takes.append(take))
        try:
            request = Request(text, voice.clone(), model=self._studio.model_for("clone"))
            plan = make_plan(self._studio, Script.of(request, check=check), progress)
            say_whole(self._studio, plan, listener, progress)
        except CancelledError:
            raise
        except Exception as error:  # it may name a file, or quote the voice's recording
            logging.getLogger(__name__).error(f"{voice.name} could not speak: {error}")
            raise StudioError(_FAILED) from None
        suspect = any(take.judgement.suspect for take in takes)
        unchecked = any(take.trace.not_checked for take in takes)
        return _Said(voice.name, text, as_data_url(np.concatenate(audio)), suspect, unchecked)
