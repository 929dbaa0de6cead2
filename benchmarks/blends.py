"""This measures a blend at each weight: python -m benchmarks.blends FIRST.wav SECOND.wav"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import typer

from benchmarks.mini import pitch_hz, read_aloud, word_errors
from benchmarks.scoring import SENTENCES
from studio import Blend, Clone, Studio
from studio.audio.reference import load_reference
from studio.audio.similarity import speaker_similarity


@dataclass(frozen=True)
class Measured:
    """These are the figures of one weight's takes."""

    pitch_hz: float
    like_first: float  # the mean similarity to the first reference
    like_second: float
    word_errors: float
    suspect: int


def measure(studio: Studio, first: Path, second: Path, weight: float, sentences: int) -> Measured:
    """Speak some sentences with a blend, and measure the takes."""
    blend = Blend(Clone(first), Clone(second), weight)
    takes = read_aloud(studio, blend, SENTENCES[:sentences])
    like_first, like_second = (
        float(np.mean([speaker_similarity(load_reference(clone).audio, t.heard()) for t in takes]))
        for clone in blend.clones
    )
    suspect = sum(take.judgement.suspect for take in takes)
    return Measured(pitch_hz(takes), like_first, like_second, word_errors(takes), suspect)


def main(first: Path, second: Path, model: str = "mini", sentences: int = 20) -> None:
    """Print a Markdown table with a row for each weight."""
    studio = Studio(model)
    print("| Weight | Pitch | Similarity to the first | To the second | WER | Suspect |")
    print("|---" * 6 + "|")
    for weight in (0, 0.25, 0.5, 0.75, 1):
        row = measure(studio, first, second, weight, sentences)
        print(
            f"| {weight} | {row.pitch_hz:.0f} Hz | {row.like_first:.2f} | {row.like_second:.2f} "
            f"| {row.word_errors:.1%} | {row.suspect} of {sentences} |",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
