"""Reading any ordinary recording."""

from __future__ import annotations

import math
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soxr

from studio.audio import SAMPLE_RATE, Samples
from studio.errors import StudioError

MAX_FILE_BYTES = 200_000_000
# The file is handed over already open, and no protocol has this name: so a playlist
# cannot make FFmpeg open another file or a URL.
_NOTHING_ELSE = {"protocol_whitelist": "none"}


def read_audio(file: Path, max_seconds: float) -> Samples:
    """The file's first `max_seconds`, with its channels averaged, at the level it has."""
    with opened(file) as stream:
        return decode_audio(stream, file.name, max_seconds)


@contextmanager
def opened(file: Path) -> Iterator[BinaryIO]:
    check_size(file)
    try:
        with file.open("rb") as stream:
            yield stream
    except OSError as error:
        raise StudioError(f"{file} cannot be read: {error.strerror}.") from None


def check_size(file: Path) -> os.stat_result:
    try:
        status = file.stat()
    except OSError as error:
        raise StudioError(f"{file} cannot be read: {error.strerror}.") from None
    if status.st_size > MAX_FILE_BYTES:
        raise StudioError(f"{file.name} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    if status.st_size == 0:
        raise StudioError(f"{file.name} is an empty file.")
    return status


def decode_audio(stream: BinaryIO, name: str, max_seconds: float) -> Samples:
    pieces, wanted = [], round(max_seconds * SAMPLE_RATE)
    with closing(decoded_blocks(stream, name)) as blocks:
        for block in blocks:
            pieces.append(block[:wanted])
            if (wanted := wanted - len(block)) <= 0:
                break
    return np.concatenate(pieces)


def decoded_blocks(stream: BinaryIO, name: str, max_hours: float = math.inf) -> Generator[Samples]:
    samples, too_long = 0, StudioError(f"{name} is over the limit of {max_hours:g} hours.")
    try:
        with av.open(stream, "r", options=_NOTHING_ELSE) as container:
            # Some formats only guess their length, and some do not give it.
            if (container.duration or 0) / av.time_base > 1.01 * max_hours * 3_600:
                raise too_long
            frames = container.decode(audio=0) if container.streams.audio else ()
            for (rate, *_), alike in groupby(frames, _format_of):  # joined files can change it
                for block in _mono(alike, rate):
                    if not np.isfinite(block).all():
                        raise StudioError(f"{name} holds samples that are not numbers.")
                    if (samples := samples + len(block)) > (max_hours * 3_600 + 1) * SAMPLE_RATE:
                        raise too_long
                    yield block
    except av.FFmpegError:
        if samples:
            raise StudioError(f"{name} is damaged after {samples / SAMPLE_RATE:.1f} s.") from None
        raise StudioError(f"{name} is not audio in a format that can be read.") from None
    if not samples:
        raise StudioError(f"{name} holds no audio.")


def _format_of(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _mono(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[Samples]:
    # Only the sample format is converted here: FFmpeg's own downmix adds 3 dB.
    to_float = av.AudioResampler(format="flt", frame_size=max(rate, 1))
    resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1) if rate != SAMPLE_RATE else None
    for frame in chain(frames, [None]):
        for second in to_float.resample(frame):
            channels = second.to_ndarray().reshape(second.samples, -1).T
            # numpy's mean is slow over so short an axis.
            mono = sum(channels[1:], channels[0]) / len(channels)
            yield resampler.resample_chunk(mono) if resampler else mono
    if resampler:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
