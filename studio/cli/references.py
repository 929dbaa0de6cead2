"""`onset reference` shows how a recording would be used, and can save it as a voice or a style."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import options
from studio.cli.printing import progress_line, tell
from studio.errors import StudioError
from studio.progress import Progress
from studio.request import Clone

if TYPE_CHECKING:
    from studio.core import Studio

StyleOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Save it as this style of a voice that is already saved."),
]


def reference(
    file: options.Recording,
    stretch: options.Stretch = None,
    transcript: options.Transcript = None,
    transcribe: options.Transcribe = False,
    trust_transcript: options.TrustTranscript = False,
    model: options.Model = None,
    device: options.Device = "auto",
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Save it as a voice.")] = None,
    as_json: options.Json = False,
    style: StyleOption = None,
) -> None:
    """Show how a recording would be used as a reference."""
    from studio.audio.stretch import parse_stretch
    from studio.core import Studio
    from studio.library.library import Library
    from studio.pipeline.examining import examine

    voices = Library().voices
    if save is not None:
        voices.require_free(save, style)
    elif style is not None:
        raise StudioError("--style needs --save, with the name of the voice that it is a style of.")
    within = parse_stretch(stretch)
    clone = Clone(file, transcript, stretch=within, check_transcript=not trust_transcript)
    with progress_line() as progress:
        examined = examine(Studio(model, device=device), clone, transcribe, progress)
    facts = examined.as_json()
    outcome = []
    if save is not None and style is not None:
        added = examined.save_style(voices, save, style)
        voice = voices.get(save)
        facts["style"] = added.as_json()
        warning = "Warning: " if added.sounds_like_another else ""
        outcome = [
            f"Saved as {voice.name_in(added.name)}.",
            warning + added.closeness,
        ]
    elif save is not None:
        outcome = [f"Saved as {examined.save(voices, save).name}."]
    if as_json:
        print(json.dumps(facts, ensure_ascii=False))
    else:
        words = examined.clone.transcript or "none"
        for name, fact in (examined.reference.facts | {"Transcript": words}).items():
            print(f"{name}: {fact}")
        tell(*(f"Warning: {warning}" for warning in examined.reference.warnings))
    tell(*outcome)


def with_heard_transcript(studio: Studio, clone: Clone, progress: Progress) -> Clone:
    """Return the clone with Whisper's transcript, and print that."""
    heard = studio.transcribed(clone, progress=progress)
    tell(f"Whisper hears “{heard.transcript}”")
    return replace(heard, or_x_vector=False)
