"""A reading's SRT captions have the words as they were written, a sentence at a time."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator
from datetime import timedelta
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import regex
import srt

from studio.audio import FRAME_SAMPLES, SAMPLE_RATE
from studio.library.reading import Part, Reading
from studio.library.takes import Takes
from studio.paths import write_or_explain
from studio.pipeline.joining import takes_of
from studio.take import Take
from studio.text.chunks import ChunkSize, phrases_of
from studio.text.length import expected_length
from studio.text.preprocess import Passage

_LINE_CHARACTERS = 42
_CUE = ChunkSize(2 * _LINE_CHARACTERS, 7_000)
_SNAP_FRAMES = 9  # a pause this near to where a cue should change is taken for that change


def save_captions(reading: Reading, takes: Takes, file: Path) -> None:
    """Write a reading's captions. If it has several speakers, each change names the new one."""
    cues: list[srt.Subtitle] = []
    speaker = None
    several = len({part.name for part in reading.parts}) > 1
    for (part, _, take), start in zip(takes_of(reading, takes), reading.starts, strict=False):
        for text, first, last in _cues(part, take):
            named = f"{part.name}: {text}" if several and part.name != speaker else text
            times = (timedelta(seconds=(start + sample) / SAMPLE_RATE) for sample in (first, last))
            cues.append(srt.Subtitle(len(cues) + 1, *times, _as_plain_lines(named)))
            speaker = part.name
    write_or_explain(file, srt.compose(cues, reindex=False).encode())


def _cues(part: Part, take: Take) -> Iterator[tuple[str, int, int]]:
    """Within a part, times are estimates: shares of its voiced frames, moved to a near pause."""
    outcome = part.outcome
    assert outcome is not None
    texts, weights = list[str](), list[float]()
    for phrase in part.phrases:
        pieces = [piece.written for piece in phrases_of(Passage(phrase.written, str), _CUE)]
        for piece in filter(str.strip, pieces):
            share = len(piece) / len(phrase.written)
            texts.append(piece)
            weights.append(max(expected_length(phrase.spoken).speech_ms * share, 1))
    first, last = outcome.first_sample // FRAME_SAMPLES, -(-outcome.last_sample // FRAME_SAMPLES)
    voiced = np.cumsum(~np.array(take.trace.silent[first:last], bool))
    pauses = [
        run for run in take.judgement.evidence.silences if first < run.start and run.stop < last
    ]
    changes = [0]
    for before in list(accumulate(weights))[:-1]:
        frame = first + int(np.searchsorted(voiced, voiced[-1:].sum() * before / sum(weights)))
        near = [
            run for run in pauses if run.start - _SNAP_FRAMES <= frame <= run.stop + _SNAP_FRAMES
        ]
        pause = max(near, key=lambda run: len(run) - abs(run.start - frame) / 3, default=None)
        sample = (pause.stop if pause else frame) * FRAME_SAMPLES - outcome.first_sample
        least = math.ceil(part.samples * min(weights) / sum(weights) / 2)  # so that none is empty
        changes.append(
            min(
                max(sample, changes[-1] + least), part.samples - least * (len(texts) - len(changes))
            )
        )
    for text, (start, end) in zip(texts, pairwise([*changes, part.samples]), strict=True):
        yield text, start, end


def _as_plain_lines(text: str) -> str:
    """SRT has no escapes, so an invisible joiner keeps players from reading a tag."""
    lines = "\n".join(textwrap.wrap(text, _LINE_CHARACTERS, break_on_hyphens=False))
    return regex.sub(r"(?<=[<{\\])|(?<=--)(?=>)", "\u2060", lines)
