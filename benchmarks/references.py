"""How well references are cut under noise, and how well a second speaker is found.

    python -m benchmarks.references NAME=FILE ...

Each file is a clean clip of one speaker, and clips of one speaker share a NAME.
"""

from __future__ import annotations

import sys
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.noises import NOISES, with_noise
from studio.audio import SAMPLE_RATE, Samples, samples_in
from studio.audio.files import read_audio
from studio.audio.speakers import speaker_change
from studio.audio.speech import find_speech

_TURN_SECONDS, _TURN_RMS = 7, 0.06


def edges_ms(audio: Samples) -> np.ndarray:
    """Return where the speech starts and ends."""
    speech = find_speech(audio)
    return np.array([speech.start, speech.end] if speech else [np.inf] * 2) * 1000 / SAMPLE_RATE


def hears_two(audio: Samples) -> bool:
    """Say whether a clip gets the warning of a second speaker."""
    speech = find_speech(audio)
    return bool(speech and speaker_change(speech))


def in_turn(one: Samples, other: Samples) -> Samples:
    """At the same level, so that only the voices differ."""
    turns = (clip[: _TURN_SECONDS * SAMPLE_RATE] * _TURN_RMS / clip.std() for clip in (one, other))
    return np.concatenate([np.pad(turn, (0, samples_in(300))) for turn in turns])


def main() -> None:
    """Print how often the cuts and the warning are right."""
    named = (argument.partition("=") for argument in sys.argv[1:])
    clips = [(name, read_audio(Path(file), 60)) for name, _, file in named]
    errors = [
        np.abs(edges_ms(with_noise(padded, kind, seed=seed)) - edges_ms(padded)).max()
        for seed, padded in enumerate(np.pad(clip, SAMPLE_RATE) for _, clip in clips)
        for kind in NOISES
    ]
    close = sum(error <= 100 for error in errors)
    print(f"Both cuts within 100 ms: {close} of {len(errors)}; median {np.median(errors):.0f} ms")
    pairs = [in_turn(a, b) for (one, a), (other, b) in combinations(clips, 2) if one != other]
    print(f"Two speakers found: {sum(map(hears_two, pairs))} of {len(pairs)}")
    print(f"One taken for two: {sum(hears_two(clip) for _, clip in clips)} of {len(clips)}")


if __name__ == "__main__":
    main()
