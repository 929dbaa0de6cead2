"""This panel has saved voices read the same lines, to show here or to send as one file."""

from __future__ import annotations

from dataclasses import dataclass

import gradio as gr

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import panel, render
from components.served import ServedFiles, download
from components.widgets.work import Work
from studio.errors import StudioError
from studio.pipeline.showcase import USUAL_LINES, Exhibit, Showcase, showcase_html
from studio.server.tasks import Task
from studio.take import Take
from studio.text.tidy import typed_lines


@dataclass
class _Shown:
    exhibits: list[Exhibit]
    sounds: ServedFiles
    asked: tuple[list[str], list[str]]  # its voices' names, and its lines
    export: ServedFiles | None = None


class ShowcasePanel:
    """The showcase panel holds the voices and lines of a showcase, and plays and exports it."""

    def __init__(self, context: Context, language: gr.Dropdown) -> None:
        self._context = context
        self._language = language
        self._showcase = gr.State(Showcase())
        self._shown = gr.State()
        self.added = gr.State(0)  # changes when a voice is kept, which then reads the lines
        with gr.Column(elem_id="showcase", elem_classes="card"):
            self._stage = panel(render("design.showcase", exhibits=[]))
            with gr.Group(), gr.Row():
                with gr.Column(min_width=240, elem_classes="seamless"):
                    self.voices = gr.Dropdown(
                        [], label="Voices", multiselect=True, allow_custom_value=True
                    )
                    self._title = gr.Textbox(
                        "Voices", label="Title of the export", elem_classes="technical"
                    )
                self._lines = gr.Textbox(
                    "\n".join(USUAL_LINES), label="Lines, one a line", lines=5, max_lines=12
                )
            self._work = Work(context, "showcase", "Speak the lines")

    def connect(self, tab: gr.Tab) -> None:
        """Wire the panel up."""
        work = self._work
        outputs = [self._stage, self._shown]
        inputs = {self.voices, self._lines, self._language, self._showcase, self._context.check}
        for event in (work.start.click, self.added.change):
            work.on(event, self._speak, inputs, outputs)
        export = explaining(work.status, self._export)
        self._stage.click(
            export, [self._shown, self._title, self.voices, self._lines], work.status, **IN_ORDER
        )
        offer = explaining(work.status, self._offer)
        tab.select(offer, self.voices, [self.voices, work.status], **LATEST)

    def adding(self, name: str, chosen: list[str] | None) -> Values:
        """Return the changes that add a voice, which then reads the lines."""
        return self._offer([*(chosen or []), name]) | {self.added: object()}

    def _offer(self, chosen: list[str] | None) -> Values:
        names = self._context.voice_names()
        value = [name for name in chosen or [] if name in names]
        return {self.voices: gr.update(choices=names, value=value)}

    def _speak(self, values: Values, task: Task[Values]) -> Values:
        voices = [self._context.library.voices.get(name) for name in values[self.voices] or []]
        lines = typed_lines(values[self._lines])
        failure: Values = {}

        def keep(take: Take) -> None:
            ids, told = self._work.keep(take)
            if not ids:  # only a failure is worth a line here
                failure.update(told)

        exhibits = values[self._showcase].read(
            self._context.studio,
            voices,
            lines,
            values[self._language],
            task.report,
            keep,
            check=values[self._context.check],
        )
        return failure | self._draw(exhibits, values[self.voices], lines)

    def _draw(self, exhibits: list[Exhibit], names: list[str], lines: list[str]) -> Values:
        files = ServedFiles(self._context.served)
        shown = [
            (e.voice, [(t, files.sound(f"{row}-{n}", t.heard)) for n, t in enumerate(e.takes)])
            for row, e in enumerate(exhibits)
        ]
        stage = render("design.showcase", exhibits=shown)
        return {self._shown: _Shown(exhibits, files, (names, lines)), self._stage: stage}

    def _export(self, shown: _Shown | None, title: str, names: list[str], typed: str) -> Values:
        if shown is None:
            raise StudioError("The showcase has expired from the page; speak its lines again.")
        if shown.asked != (names, typed_lines(typed)):
            raise StudioError("The voices or the lines have changed; speak the lines first.")
        shown.export = ServedFiles(self._context.served)
        page = shown.export.holding(title, ".html", showcase_html(title, shown.exhibits).encode())
        return {self._work.status: download(page)}
