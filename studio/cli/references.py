"""`onset reference`, and the clone that a command's options describe."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import options
from studio.cli.printing import progress_line, tell
from studio.errors import StudioError
from studio.progress import Progress
from studio.request import Clone

if TYPE_CHECKING:
    from studio.core import Studio

_TIME = r"\s*((?:\d{1,3}:){0,2}\d{1,9}(?:\.\d*)?)\s*s?\s*"


def reference(
    file: Annotated[Path, typer.Argument(help="An audio or video file.")],
    stretch: options.Stretch = None,
    transcript: options.Transcript = None,
    transcribe: options.Transcribe = False,
    trust_transcript: options.TrustTranscript = False,
    model: options.Model = None,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Save it as a voice.")] = None,
) -> None:
    """Show how a recording would be used as a reference."""
    from studio.audio.reference import load_reference
    from studio.core import Studio
    from studio.library.library import Library
    from studio.transcripts import check_transcript, vouched_for

    studio, clone = Studio(model), Clone(file, transcript, stretch=parse_stretch(stretch))
    with progress_line() as progress:
        if transcribe:
            clone = studio.transcribed(clone, progress=progress)
        elif trust_transcript:
            vouched_for(clone)
        tell(*check_transcript(clone, partial(studio.transcribe, progress=progress)))
    prepared = load_reference(clone)
    for name, fact in (prepared.facts | {"Transcript": clone.transcript or "none"}).items():
        print(f"{name}: {fact}")
    if save is not None:
        words = clone.transcript or ""
        saved = Library().voices.add(save, file, words, bool(words), prepared.stretch)
        tell(f"Saved as {saved.name}.")


def with_heard_transcript(studio: Studio, clone: Clone, progress: Progress) -> Clone:
    heard = studio.transcribed(clone, progress=progress)
    tell(f"Whisper hears “{heard.transcript}”")
    return replace(heard, or_x_vector=False)


def parse_stretch(typed: str | None) -> tuple[float, float] | None:
    if typed is None:
        return None
    if not (found := re.fullmatch(f"{_TIME}[-–]{_TIME}", typed)):
        raise StudioError(f"--stretch must look like 12.5-24 or 1:05-1:18, not {typed!r}.")
    start, end = (
        sum(float(count) * 60**power for power, count in enumerate(time.split(":")[::-1]))
        for time in found.groups()
    )
    return start, end
