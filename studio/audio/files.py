"""Reading any ordinary recording, and writing takes."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soundfile
import soxr

from studio.audio import SAMPLE_RATE, Samples
from studio.errors import StudioError
from studio.paths import replacing_or_explaining

MAX_FILE_BYTES = 200_000_000
SYNTHETIC_TAG = "Synthetic speech (AI voice)"  # an MP3's comment holds 28 characters
FORMATS = {".wav": "WAV", ".flac": "FLAC", ".mp3": "MP3"}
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
        with av.open(stream, "r", options=_NOTHING_ELSE, metadata_errors="replace") as container:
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


def audio_format(file: Path) -> str:
    if file.suffix.lower() not in FORMATS:
        raise StudioError(f"The name {file.name!r} must end in {', '.join(FORMATS)}.")
    return FORMATS[file.suffix.lower()]


def encode_audio(audio: Samples, file_format: str, synthetic: bool = True) -> bytes:
    """16-bit where the format has a depth, and never normalised."""
    return _encode(audio, file_format, None, synthetic)


def encode_exactly(audio: Samples, synthetic: bool) -> bytes:
    """A WAV file that reads back as the very same samples."""
    return _encode(audio, "WAV", "FLOAT", synthetic)


def _encode(audio: Samples, file_format: str, subtype: str | None, synthetic: bool) -> bytes:
    content = io.BytesIO()
    _write(content, [audio], file_format, subtype, synthetic)
    return content.getvalue()


def write_blocks(file: Path, blocks: Iterable[Samples]) -> None:
    """Synthetic speech of any length, a block at a time."""
    with replacing_or_explaining(file) as stream:
        try:
            _write(stream.fileno(), blocks, audio_format(file), None, synthetic=True)
        except (soundfile.LibsndfileError, AssertionError):  # how it reports a short write
            raise StudioError(f"{file} cannot be written; the disk may be full.") from None


def _write(
    to: BinaryIO | int,
    blocks: Iterable[Samples],
    file_format: str,
    subtype: str | None,
    synthetic: bool,
) -> None:
    with soundfile.SoundFile(to, "w", SAMPLE_RATE, 1, subtype, None, file_format, False) as file:
        if synthetic:
            file.comment = SYNTHETIC_TAG
        for block in blocks:
            file.write(block)
