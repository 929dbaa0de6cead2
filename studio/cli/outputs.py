"""Speaks a take or a reading into the files that a command names."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from studio.audio import SAMPLE_RATE
from studio.audio.encoding import audio_format
from studio.audio.loudness import check_loudness
from studio.cli.printing import onset_words, progress_line, tell
from studio.core import Studio
from studio.errors import StudioError
from studio.library.library import Library
from studio.library.reading import Reading
from studio.library.take_files import save_audio, save_trace, trace_bytes
from studio.paths import replacing_or_explaining
from studio.pipeline.captions import save_captions
from studio.pipeline.reader import Reader
from studio.pipeline.script import Script
from studio.request import Request

_SUSPECT = 3  # an exit status; 2 is for a command that is mistyped


@dataclass(frozen=True)
class Outputs:
    audio: Path
    trace: Path | None
    captions: Path | None
    loudness: float | None
    keep: bool

    def check(self, *inputs: Path | None) -> None:
        """Before anything is spoken, so that a slip costs neither a file nor an hour."""
        audio_format(self.audio)
        check_loudness(self.loudness)
        written = [file for file in (self.audio, self.trace, self.captions) if file]
        for one, other in combinations([*written, *filter(None, inputs)], 2):
            if one in written and one.resolve() == other.resolve():
                raise StudioError(f"{other} is named twice; they must be different files.")
        for file in written:
            if file.is_dir():
                raise StudioError(f"{file} is a folder, and a file name is needed.")

    def speak(self, studio: Studio, request: Request) -> None:
        with progress_line() as progress:
            take = studio.speak(request, progress)
        # Kept first, so that the take outlives a bad --out.
        kept = Library().takes.add_and_tell(take)[1] if self.keep else ""
        save_audio(take, self.audio)
        if self.trace:
            save_trace(take, self.trace)
        origin, seconds = take.origin, len(take.heard()) / SAMPLE_RATE
        tell(
            f"Spoken as “{take.request.text}”" if origin.written else "",
            *origin.notes,
            origin.about,
            f"{self.audio}: {seconds:.2f} s by {origin.model}, seed {take.request.seed}, "
            f"{onset_words(take.onset_ms)}.",
            take.verdict.sentence(applied=request.postprocess == "trim") if take.verdict else "",
            kept,
        )
        if take.verdict and take.verdict.suspect:
            raise typer.Exit(_SUSPECT)

    def read(self, studio: Studio, script: Script, redo: list[int]) -> None:
        if redo and (script.seed is None or not self.keep):
            raise StudioError("--redo needs the --seed of a reading that was kept.")
        with ExitStack() as stack:
            folder = None if self.keep else stack.enter_context(TemporaryDirectory())
            library, progress = Library(folder), stack.enter_context(progress_line())
            reader = Reader(studio, library)
            reading = reader.read(script, progress, self._announce)
            if redo:
                reading = reader.redo(reading, redo, progress)
            reader.save(reading, self.audio, self.loudness, progress)
            if self.captions:
                save_captions(reading, library.takes, self.captions)
            if self.trace:
                with replacing_or_explaining(self.trace) as stream:
                    for outcome in filter(None, (part.outcome for part in reading.parts)):
                        stream.write(trace_bytes(library.takes.open(outcome.take)))
        for number, flag in reading.flags.items():
            opening = reading.parts[number - 1].text[:60]
            tell(f"Part {number} at {reading.time_of(number)}, “{opening}”: {flag}")
        tell(f"{self.audio}: {reading.sentence()}")
        if any(part.outcome and part.outcome.doubt for part in reading.parts):
            raise typer.Exit(_SUSPECT)

    def _announce(self, reading: Reading) -> None:
        begun = (
            f"Seed {reading.seed}; {reading.spoken:,} of {len(reading.parts):,} parts are spoken."
        )
        kept = f"Kept in the library as reading {reading.id}; the same command carries it on."
        tell(*reading.notes, begun, kept * self.keep)
