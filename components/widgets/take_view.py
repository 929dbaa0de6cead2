"""The take view shows a take's facts, its figure, and its three modes side by side."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from components.context import IN_ORDER, LATEST, Values
from components.figures.take_figure import take_figure
from components.markup import notice, panel, render
from components.served import ServedFiles, download
from components.widgets.take_words import facts, mode_sentence, notes
from studio.audio.encoding import FORMATS
from studio.errors import StudioError
from studio.library.take_files import save_audio, save_trace
from studio.request import MODES, Mode
from studio.take import Judged, Take

_CAPTION = (
    "Click to seek, drag to zoom, double-click to reset. No cut is placed before the EOS floor, "
    "and the EOS peak is the highest EOS probability after it, short of the take's end. "
    "The thresholds were measured on another model's sampler."
)


class ShownTake:
    """This holds a take or an inspected recording, and the files that the page fetches."""

    def __init__(self, take: Judged, served: Path | ServedFiles, tag: str = "") -> None:
        self.take = take
        self.tag = tag
        self.files = served if isinstance(served, ServedFiles) else ServedFiles(served)

    def url(self, mode: Mode) -> str | None:
        """Return the URL of its sound in a mode, or None if it has no audio."""
        take = self.take
        if not len(take.audio):
            return None
        # The name says what it holds, so that modes which sound the same share one file.
        stem = f"{take.frames_heard(mode)}{'-faded' if take.fades(mode) else ''}"
        return self.files.sound(stem, partial(take.heard, mode), isinstance(take, Take))

    def export(self, mode: Mode, suffix: str) -> Path:
        """Write its audio in the suffix's format, or for .json its trace, and return the file."""
        take = self.take
        assert isinstance(take, Take)
        stem = f"onset-{take.origin.model}-seed{take.request.seed}"
        if suffix == ".json":
            return self.files.file(stem, suffix, partial(save_trace, take))
        return self.files.file(f"{stem}-{mode}", suffix, lambda f: save_audio(take, f, mode))


class TakeView:
    """This card shows one take, or a welcome text while there is none."""

    def __init__(self, elem_id: str, welcome: str, downloads: bool = True) -> None:
        self.shown = gr.State()
        self._welcome = welcome
        with gr.Column(elem_id=elem_id, elem_classes=["card", "take-view"]) as self._card:
            self._summary = panel(welcome)
            with gr.Column(visible=False) as self._body:
                self._figure = gr.Plot(
                    show_label=False,
                    container=False,
                    elem_id=f"{elem_id}-figure",
                    elem_classes="figure",
                )
                panel(render("parts.caption", text=_CAPTION))
                self._modes = panel()
                with gr.Row(elem_id=f"{elem_id}-actions", elem_classes="tight"):
                    self._mode = gr.Radio(
                        list(MODES),
                        value="trim",
                        label="Postprocess mode",
                        container=False,
                        elem_classes=["mode-toggle", "bare"],
                    )
                    self.run_on = gr.Button("Run off 10 s further", size="md", visible=False)
                    self._downloads = panel(_downloads(), visible=downloads, elem_classes="push")
        self.outputs = [self.shown, self._card, self._summary, self._body, self._modes, self.run_on]
        # The mode is read afresh for each take, since it may be switched while one is generated.
        chosen = [self.shown, self._mode]
        gr.on([self._mode.change, self.shown.change], _figure, chosen, self._figure, **LATEST)
        self._downloads.click(_download, chosen, self._downloads, **IN_ORDER)

    def show(self, shown: ShownTake, play: bool = False) -> Values:
        """Return the updates that display a take, and with `play` start its sound."""
        take = shown.take
        cards = [
            {
                "mode": mode,
                "url": shown.url(mode),
                "seconds": take.frames_heard(mode) * take.trace.frame_ms / 1000,
                "sentence": mode_sentence(take, mode),
                "suspect": mode != "off" and take.judgement.suspect,
            }
            for mode in MODES
        ]
        same = len({take.frames_heard(mode) for mode in MODES}) == 1 and take.trace.ended
        return {
            self.shown: shown,
            self._summary: render(
                "parts.summary",
                text=take.trace.text,
                tag=shown.tag,
                facts=facts(take),
                notes=notes(take),
            ),
            self._card: gr.update(visible=True),
            self._body: gr.update(visible=True),
            self._modes: render("parts.modes", cards=cards, same=same, play=play),
            self.run_on: gr.update(visible=False),
        }

    def hide(self) -> Values:
        """Return the updates that empty the card and take it off the page."""
        return self.clear() | {self._card: gr.update(visible=False)}

    def clear(self) -> Values:
        """Return the updates that put the welcome text back."""
        hidden = {self._body: gr.update(visible=False), self._modes: ""}
        return {self.shown: None, self._summary: self._welcome} | hidden


def _figure(shown: ShownTake | None, mode: Mode) -> Any:
    return gr.skip() if shown is None else take_figure(shown.take, mode)


def _downloads() -> str:
    return render("parts.downloads", formats=FORMATS | {".json": "Trace"})


def _download(shown: ShownTake | None, mode: Mode, event: gr.EventData) -> str:
    try:
        if shown is None:
            raise StudioError("This take has expired from the page; it is in the Library.")
        return _downloads() + download(shown.export(mode, event.suffix))
    except StudioError as error:
        return _downloads() + notice("error", str(error))
