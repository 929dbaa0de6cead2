"""This fits and tests the speaker similarity: python -m benchmarks.similarity --help

It is fitted on LibriSpeech's train-clean-100 and EmoDB, and tested on other speakers: those of
LibriSpeech's test-other and RAVDESS. Each folder is searched for files with the corpus's own names.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import typer
from safetensors.numpy import save_file

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.files import read_audio
from studio.audio.similarity import (
    CLOSE,
    NORMALISATION,
    SOMEONE_ELSE,
    Vector,
    speaker_embedding,
    voice_statistics,
)

_SHRINKAGE = 0.03
_LONGEST = 6 * SAMPLE_RATE  # of a test clip


@dataclass(frozen=True, eq=False)
class Clip:
    """A clip holds one utterance's statistics, as recorded and as if by another microphone."""

    speaker: str
    sentence: str
    statistics: Vector
    recoloured: Vector
    is_neutral: bool = True
    sex: str = ""


def _statistics(audio: Samples, random: np.random.Generator) -> tuple[Vector, Vector]:
    """The other microphone has a random, smooth response of 4 dB's deviation, and some noise."""
    hertz = np.fft.rfftfreq(len(audio), 1 / SAMPLE_RATE)
    gains_db = np.interp(
        np.log(hertz + 1), np.log(np.geomspace(60, 8_000, 8)), random.normal(0, 4, 8)
    )
    other = np.fft.irfft(np.fft.rfft(audio) * 10 ** (gains_db / 20), len(audio))
    other += random.normal(0, other.std() * 10 ** (-random.uniform(25, 50) / 20), len(other))
    return voice_statistics(audio), voice_statistics(other.astype(np.float32))


def _librispeech(folder: Path, random: np.random.Generator, pieces: int) -> Iterator[Clip]:
    for file in sorted(folder.rglob("*.flac")):
        for piece in np.array_split(read_audio(file, 60), pieces):
            if len(piece) > 2 * SAMPLE_RATE:
                yield Clip(
                    file.name.split("-")[0], file.stem, *_statistics(piece[:_LONGEST], random)
                )


def _emodb(folder: Path, random: np.random.Generator) -> Iterator[Clip]:
    for file in sorted(folder.rglob("*.wav")):
        statistics = _statistics(read_audio(file, 60), random)
        yield Clip(f"emodb {file.name[:2]}", file.name[2:5], *statistics)


def _ravdess(folder: Path, random: np.random.Generator) -> Iterator[Clip]:
    for file in sorted(folder.rglob("03-01-*-01-??.wav")):  # the first repetition of each
        _, _, emotion, _, sentence, _, actor = file.stem.split("-")
        statistics = _statistics(read_audio(file, 60), random)
        yield Clip(actor, sentence, *statistics, emotion == "01", "FM"[int(actor) % 2])


def _fit(clips: Iterable[Clip]) -> None:
    speakers = defaultdict[str, list[Vector]](list)
    for clip in clips:
        speakers[clip.speaker] += [clip.statistics, clip.recoloured]
    groups = [np.array(rows) for rows in speakers.values()]
    scale = np.concatenate(groups).std(axis=0)
    residuals = np.concatenate([rows - rows.mean(axis=0) for rows in groups]) / scale
    variances, axes = np.linalg.eigh(np.cov(residuals.T))
    projection = axes / np.sqrt(variances + _SHRINKAGE) / scale[:, None]
    mean = np.mean([rows.mean(axis=0) for rows in groups], axis=0)
    save_file({"mean": mean, "projection": np.ascontiguousarray(projection)}, NORMALISATION)
    print(f"Fitted on {len(residuals) // 2:,} clips of {len(groups)} speakers.")


def _report(name: str, mains: Sequence[Clip], styles: Sequence[Clip], recoloured: bool) -> None:
    """Print rows for pairs of one speaker and of two, who have one sex if that is known."""
    first = speaker_embedding(np.array([clip.statistics for clip in mains]))
    second = np.array([clip.recoloured if recoloured else clip.statistics for clip in styles])
    scores = (first @ speaker_embedding(second).T).round(2)
    same = np.array([[a.speaker == b.speaker for b in styles] for a in mains])
    fair = np.array([[a.sentence != b.sentence and a.sex == b.sex for b in styles] for a in mains])
    for who, chosen in (("One", scores[fair & same]), ("Two", scores[fair & ~same])):
        print(
            f"| {name}{', another microphone' if recoloured else ''} | {who} | {len(chosen):,} "
            f"| {np.median(chosen):.2f} | {np.mean(chosen < SOMEONE_ELSE):.0%} "
            f"| {np.mean(chosen >= CLOSE):.0%} |"
        )


def main(test_other: Path, ravdess: Path, fit_on: tuple[Path, Path] | None = None) -> None:
    """Print a Markdown table. --fit-on TRAIN_CLEAN_100 EMODB first rewrites the normalisation."""
    if fit_on:
        random = np.random.default_rng(0)
        _fit([*_librispeech(fit_on[0], random, pieces=3), *_emodb(fit_on[1], random)])
    random = np.random.default_rng(1)
    read = list(_librispeech(test_other, random, pieces=1))
    acted = list(_ravdess(ravdess, random))
    neutral = [clip for clip in acted if clip.is_neutral]
    emotional = [clip for clip in acted if not clip.is_neutral]
    print("| Speech | Speakers | Pairs | Median | Warned | Close |")
    print("|---" * 6 + "|")
    for recoloured in (False, True):
        _report("Read aloud", read, read, recoloured)
        _report("Neutral against acted emotion", neutral, emotional, recoloured)


if __name__ == "__main__":
    typer.run(main)
