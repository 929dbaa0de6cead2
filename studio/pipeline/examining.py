"""A recording on its way to being a voice, the same from the command line and the API."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from studio.audio.reference import Reference, load_reference
from studio.progress import Progress
from studio.request import Clone
from studio.resolve.transcripts import check_transcript, vouched_for

if TYPE_CHECKING:
    from studio.core import Studio
    from studio.library.voice_file import SavedVoice
    from studio.library.voices import Voices


@dataclass(frozen=True)
class Examined:
    clone: Clone
    reference: Reference

    def as_json(self) -> dict[str, Any]:
        return {
            "stretch": [round(seconds, 3) for seconds in self.reference.stretch],
            "trimmed_start_ms": self.reference.trimmed_start_ms,
            "closing_pause_ms": self.reference.closing_pause_ms,
            "warnings": list(self.reference.warnings),
            "transcript": self.clone.transcript,
        }

    def save(self, voices: Voices, name: str) -> SavedVoice:
        """It clones in context if it has a transcript."""
        words = self.clone.transcript or ""
        return voices.add(name, self.clone.clip, words, bool(words), self.reference.stretch)


def examine(studio: Studio, clone: Clone, transcribe: bool, progress: Progress) -> Examined:
    """Prepares the clip, and makes its transcript, checks it or takes it on trust."""
    if transcribe:
        clone = studio.transcribed(clone, progress=progress)
    reference = load_reference(clone)
    if not clone.check_transcript:
        vouched_for(clone)
    unchecked = check_transcript(clone, partial(studio.transcribe, progress=progress))
    return Examined(clone, replace(reference, warnings=(*reference.warnings, *unchecked)))
