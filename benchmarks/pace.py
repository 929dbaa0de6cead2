"""This benchmark measures what a speed does to real speech: python -m benchmarks.pace FOLDER

FOLDER has a manifest.tsv with the columns file, language and text, and its English clips are used.
Whisper hears each clip at each speed. The word starts that it finds there are compared with those
that the studio would report, which come from the clip as it was.
"""

from __future__ import annotations

import argparse
import csv
import time
from pathlib import Path

import numpy as np

from benchmarks.scoring import word_error_rate
from studio import Studio
from studio.audio import SAMPLE_RATE, Samples
from studio.audio.files import read_audio
from studio.audio.pitch import median_pitch_hz
from studio.audio.speed import at_speed
from studio.postprocess.words import Word

_SPEEDS = (0.5, 0.8, 1, 1.1, 1.5, 2)
_TIMED_SECONDS = (5, 3_600)


def _start_errors_ms(own: tuple[Word, ...], heard: tuple[Word, ...], speed: float) -> list[int]:
    asked_for = ([word for word in words if word.is_asked_for] for words in (own, heard))
    return [
        abs(word.at_speed(speed).start_ms - found.start_ms)
        for word, found in zip(*asked_for, strict=True)
        if "missing" not in (word.status, found.status)
    ]


def _cpu_seconds(audio: Samples, seconds: int, speed: float) -> float:
    repeated = np.resize(audio, seconds * SAMPLE_RATE)
    start = time.process_time()
    at_speed(repeated, speed)
    return time.process_time() - start


def main() -> None:
    """Print a line for each speed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with (folder / "manifest.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["language"] == "English"]
    clips = [read_audio(folder / row["file"], 60) for row in rows]
    texts = [row["text"] for row in rows]
    studio = Studio()
    own = studio.hear(clips, texts, "en")
    pitches = np.array([median_pitch_hz(clip) for clip in clips])
    for speed in _SPEEDS:
        sped = [at_speed(clip, speed) for clip in clips]
        heard = studio.hear(sped, texts, "en")
        pairs = zip(own, heard, strict=True)
        errors = [error for pair in pairs for error in _start_errors_ms(*pair, speed)]
        cents = np.abs(1200 * np.log2([median_pitch_hz(clip) for clip in sped] / pitches))
        wer = word_error_rate(texts, studio.transcribe(sped, "en"))
        short, long = (_cpu_seconds(clips[0], seconds, speed) for seconds in _TIMED_SECONDS)
        print(
            f"{speed}x: {len(errors)} word starts are off by a median of "
            f"{np.median(errors):.0f} ms, and nine in ten by at most "
            f"{np.percentile(errors, 90):.0f} ms; the median pitch moves by a median of "
            f"{np.median(cents):.0f} cents, and at most {cents.max():.0f}; WER {wer:.1%}; "
            f"{1000 * short:.0f} ms of CPU for 5 s, and {long:.1f} s for an hour",
            flush=True,
        )


if __name__ == "__main__":
    main()
