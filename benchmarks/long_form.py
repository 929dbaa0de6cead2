"""A script on `mini`, and one ten times as long: python -m benchmarks.long_form

Each length runs as `onset script`, in a process and a library of its own.
"""

from __future__ import annotations

import os
import random
import subprocess
import sys
import time
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import typer

from benchmarks.scoring import SENTENCES, transcribe, word_error_rate
from studio import Library, Request, Studio
from studio.paths import data_folder
from studio.resolve.examples import EXAMPLE_VOICES

_ENDING = "She left with the purple umbrella."


def script_of(lines: int) -> list[tuple[str, list[str]]]:
    """Return a script of this many lines, each as a name and its sentences."""
    draw = random.Random(lines)
    script = [(EXAMPLE_VOICES[n % 2].name, draw.sample(SENTENCES, 3)) for n in range(lines)]
    script[-1][1][-1] = _ENDING
    return script


def read(script: list[tuple[str, list[str]]], home: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    home.mkdir()
    (home / "cache").symlink_to(data_folder() / "cache")
    for voice in EXAMPLE_VOICES:
        Library(home / "library").voices.add(voice.name, voice.clip)
    (home / "a.txt").write_text("\n".join(f"{name}: {' '.join(line)}" for name, line in script))
    files = [home / "a.txt", "--out", home / "a.wav", "--captions", home / "a.srt"]
    command = [sys.executable, "-m", "app", "script", *files, "--model", "mini", "--seed", "0"]
    started = time.perf_counter()
    with subprocess.Popen(
        [*map(str, command)], env=os.environ | {"ONSET_HOME": str(home)}
    ) as process:
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - started, usage.ru_maxrss / 1e3


def heard_lines(home: Path) -> list[str]:
    """Cut from the joined file, so that the joins are scored too."""
    reading, audio = (
        Library(home / "library").readings.open(1),
        soundfile.read(home / "a.wav", dtype="float32")[0],
    )
    firsts = [next(parts).number for _, parts in groupby(reading.parts, lambda part: part.line)]
    edges = [max(reading.starts[number - 1] - 6_000, 0) for number in firsts]
    return transcribe([audio[a:b] for a, b in zip(edges, [*edges[1:], None], strict=True)])


def main(short_lines: int = 68) -> None:
    """Print the time, memory and WER of both. 68 lines of three sentences last ten minutes."""
    with TemporaryDirectory() as scratch:
        homes, runs = [Path(scratch, name) for name in ("short", "long")], []
        for home, lines in zip(homes, (short_lines, 10 * short_lines), strict=True):
            seconds, megabytes = read(script_of(lines), home)
            runs.append((soundfile.info(home / "a.wav").duration / 60, seconds, megabytes))
            print("{:.1f} minutes: {:.0f} s, {:,.0f} MB".format(*runs[-1]), flush=True)
        print(
            "Ratios: length {:.1f}, time {:.1f}, memory {:.2f}".format(
                *(b / a for a, b in zip(*runs, strict=True))
            )
        )

        script, heard = script_of(short_lines), heard_lines(homes[0])
        voices = Library(homes[0] / "library").voices
        alone = [(voices.get(name).clone(), text) for name, line in script for text in line]
        requests = [Request(text, voice, seed=seed) for seed, (voice, text) in enumerate(alone)]
        takes = [np.pad(take.heard(), 5_000) for take in Studio("mini").speak_all(requests)]
    # In the same threes, since Whisper makes more errors of its own on a shorter clip.
    singly = transcribe([np.concatenate(takes[n : n + 3]) for n in range(0, len(takes), 3)])
    meant = [" ".join(line) for _, line in script]
    print(f"Word errors, as a script: {word_error_rate(meant, heard):.1%}")
    print(f"Spoken a sentence at a time: {word_error_rate(meant, singly):.1%}")
    print(f"Its last words: {' '.join(heard[-1].split()[-4:])}")


if __name__ == "__main__":
    typer.run(main)
