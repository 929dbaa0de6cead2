"""This module defines the corpus's clips, and stores them in shards."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from studio.paths import replacing

CODEBOOKS = 8
SEMITONES = {"john": (-3.0, 4.0), "ljspeech": (-4.5, 1.5)}  # how far each narrator is shifted
PACES = {"slow": 0.78, "even": 1.0, "fast": 1.3}


@dataclass(frozen=True)
class Clip:
    """A clip is one rendered text, with its voice, its codes and their alignment to the text."""

    text: str
    transcript_length: int  # above 0: the text opens with an in-context reference's transcript
    narrator: str
    semitones: float
    pace: str
    codes: np.ndarray  # [frame, codebook]
    phonemes: np.ndarray  # [frame, 2], the sounds in each frame's two halves
    places: np.ndarray  # [frame], the character being read
    audio: np.ndarray  # empty for most clips


_ARRAYS = ("codes", "phonemes", "places", "audio")


def write_shard(file: Path, clips: list[Clip]) -> None:
    """Write clips to one .npz file, with a column for each field."""
    columns = {}
    for name in (field.name for field in fields(Clip)):
        values = [getattr(clip, name) for clip in clips]
        columns[name] = np.concatenate(values) if name in _ARRAYS else np.array(values)
        if name in _ARRAYS:
            columns[f"{name}_ends"] = np.cumsum([len(value) for value in values])
    with replacing(file) as stream:
        np.savez(stream, allow_pickle=False, **columns)


def read_corpus(folder: Path) -> list[Clip]:
    """Read the clips of every shard in a folder, in the order of the shards' names."""
    clips = []
    for file in sorted(folder.glob("*.npz")):
        with np.load(file) as shard:
            columns = [
                np.split(shard[name], shard[f"{name}_ends"][:-1])
                if name in _ARRAYS
                else shard[name].tolist()
                for name in (field.name for field in fields(Clip))
            ]
        clips += [Clip(*values) for values in zip(*columns, strict=True)]
    return clips
