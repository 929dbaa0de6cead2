"""A recording is examined here before it becomes a voice, whoever adds it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from studio.audio.reference import Reference, load_reference
from studio.core import Studio
from studio.library.saved_voice import SavedVoice, Style
from studio.library.voices import Voices
from studio.progress import Progress
from studio.request import Clone
from studio.resolve.transcripts import check_transcript, vouched_for


@dataclass(frozen=True)
class Examined:
    """This class holds a clone with any transcript, and its prepared reference."""

    clone: Clone
    reference: Reference

    def as_json(self) -> dict[str, Any]:
        """Return what `onset reference --json` prints."""
        return {
            "stretch": [round(seconds, 3) for seconds in self.reference.stretch],
            "trimmed_start_ms": self.reference.trimmed_start_ms,
            "closing_pause_ms": self.reference.closing_pause_ms,
            "warnings": list(self.reference.warnings),
            "transcript": self.clone.transcript,
        }

    def save(self, voices: Voices, name: str) -> SavedVoice:
        """Save it as a voice, which clones in context if it has a transcript."""
        words = self.clone.transcript or ""
        return voices.add(name, self.clone.clip, words, bool(words), self.reference.stretch)

    def save_style(self, voices: Voices, name: str, style: str) -> Style:
        """Save it as a style of a voice, which clones in context if it has a transcript."""
        words = self.clone.transcript or ""
        stretch = self.reference.stretch
        return voices.add_style(name, style, self.clone.clip, words, bool(words), stretch)


def examine(studio: Studio, clone: Clone, transcribe: bool, progress: Progress) -> Examined:
    """Prepare a clip, and make its transcript, check it or take it on trust."""
    if transcribe:
        clone = studio.transcribed(clone, progress=progress)
    reference = load_reference(clone)
    if not clone.check_transcript:
        vouched_for(clone)
    unchecked = check_transcript(clone, partial(studio.transcribe, progress=progress))
    return Examined(clone, replace(reference, warnings=(*reference.warnings, *unchecked)))
