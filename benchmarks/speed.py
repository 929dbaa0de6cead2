"""A Base model's speed over many kinds of request: python -m benchmarks.speed FOLDER

With ONSET_OFFICIAL_PYTHON set, the official package is timed in the same run.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import soundfile
import typer

from studio.audio import SAMPLE_RATE
from studio.audio.reference import read_clip
from studio.evaluation.bench import Bench
from studio.request import Clone, Precision, Request
from studio.resolve.examples import EXAMPLE_VOICES, SENTENCE

_WOMAN = EXAMPLE_VOICES[0]


def _official_ms(folder: str, frames: int) -> float | None:
    if not (python := os.environ.get("ONSET_OFFICIAL_PYTHON")):
        return None
    arguments = [folder, str(_WOMAN.clip), SENTENCE, str(frames)]
    printed = subprocess.check_output([python, "-m", "benchmarks.official", *arguments])
    return float(printed.split()[-1])


def _cases(bench: Bench, frames: int, scratch: Path) -> dict[str, list[Request]]:
    one = bench.request(frames)
    cases = {"400 tokens of text": [bench.request(frames, " ".join([SENTENCE] * 36))]}
    for seconds in (3, 30):
        clip = scratch / f"{seconds}.wav"
        soundfile.write(clip, np.resize(read_clip(_WOMAN.clip), seconds * SAMPLE_RATE), SAMPLE_RATE)
        voice = Clone(clip, " ".join([_WOMAN.transcript] * (seconds // 3)), check_transcript=False)
        cases[f"In context, {seconds} s reference"] = [replace(one, voice=voice)]
    # Random weights seldom draw a masked id, so seeds stand in for the masks that part arms.
    for different in range(1, 5):
        arms = [replace(one, mask_frames=n, seed=min(n, different - 1)) for n in range(4)]
        cases[f"Four mask settings that give {different} different"] = arms
    for rows in (2, 8, 16):
        cases[f"{rows} texts"] = [replace(one, text=f"{n}. {SENTENCE}") for n in range(rows)]
    return cases


def _print_endurance(bench: Bench) -> None:
    arrivals: dict[int, float] = {}
    bench.studio.speak_all(
        [bench.request(2_063)], on_update=lambda u: arrivals.update({u.frames: time.perf_counter()})
    )
    early, late = ((arrivals[first + 64] - arrivals[first]) * 1000 / 64 for first in (31, 1_999))
    print(f"Near frame 60: {early:.0f} ms a frame. Near frame 2,000: {late:.0f} ms.", flush=True)
    resident = []
    for seed in range(100):
        bench.studio.speak(replace(bench.request(3 + seed % 5), seed=seed))
        resident.append(psutil.Process().memory_info().rss / 1e9)
    print(f"Memory after 10 short takes: {resident[9]:.2f} GB. After 100: {resident[-1]:.2f} GB.")


def main(
    folder: str,
    precision: Precision | None = None,
    frames: int = 63,
    brief: bool = False,
    endurance: bool = True,
) -> None:
    """Print one take's figures and, unless `brief`, those of other requests and of long use."""
    official, bench = _official_ms(folder, frames), Bench(folder, precision)
    one = bench.time([bench.request(frames)])
    print(f"{bench.studio.running}: ready in {bench.ready_seconds:.1f} s")
    if official:
        print(f"qwen-tts: {official:.0f} ms a frame, {official / one.ms_per_frame:.1f}x")
    print("| Request | First audio | Per frame | Against one take | Peak memory so far |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, requests in {
            "One take": [],
            **({} if brief else _cases(bench, frames, Path(scratch))),
        }.items():
            timing = bench.time(requests, runs=1) if requests else one
            print(
                f"| {name} | {timing.first_audio_ms:,.0f} ms | {timing.ms_per_frame:,.0f} ms "
                f"| {timing.ms_per_frame / one.ms_per_frame:.1f}x | "
                f"{bench.peak_bytes / 1e9:.1f} GB |",
                flush=True,
            )
    if endurance and not brief:
        _print_endurance(bench)


if __name__ == "__main__":
    typer.run(main)
