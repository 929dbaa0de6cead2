"""Reading any ordinary recording, and writing takes."""

from __future__ import annotations

import io
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soundfile
import soxr

from studio.audio import SAMPLE_RATE, Samples
from studio.errors import StudioError

MAX_FILE_BYTES = 200_000_000
SYNTHETIC_TAG = "Synthetic speech (AI voice)"  # an MP3's comment holds 28 characters
FORMATS = {".wav": "WAV", ".flac": "FLAC", ".mp3": "MP3"}
# The file is handed over already open, and no protocol has this name: so a playlist
# cannot make FFmpeg open another file or a URL.
_NOTHING_ELSE = {"protocol_whitelist": "none"}


def read_audio(file: Path, max_seconds: float) -> Samples:
    """The file's first `max_seconds`, with its channels averaged, at the level it has."""
    check_size(file)
    try:
        with file.open("rb") as stream:
            return decode_audio(stream, file.name, max_seconds)
    except OSError as error:
        raise StudioError(f"{file} cannot be read: {error.strerror}.") from None


def check_size(file: Path) -> None:
    try:
        size = file.stat().st_size
    except OSError as error:
        raise StudioError(f"{file} cannot be read: {error.strerror}.") from None
    if size > MAX_FILE_BYTES:
        raise StudioError(f"{file.name} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    if size == 0:
        raise StudioError(f"{file.name} is an empty file.")


def decode_audio(stream: BinaryIO, name: str, max_seconds: float) -> Samples:
    try:
        audio = _decode(stream, max_seconds)
    except av.FFmpegError:
        raise StudioError(f"{name} is not audio in a format that can be read.") from None
    if not len(audio):
        raise StudioError(f"{name} holds no audio.")
    if not np.isfinite(audio).all():
        raise StudioError(f"{name} holds samples that are not numbers.")
    return audio


def _decode(stream: BinaryIO, max_seconds: float) -> Samples:
    pieces, samples, rate = [np.zeros(0, np.float32)], 0, SAMPLE_RATE
    with av.open(stream, "r", options=_NOTHING_ELSE, metadata_errors="replace") as container:
        # Only the sample format is converted here: FFmpeg's own downmix adds 3 dB.
        to_float = av.AudioResampler(format="flt")
        for frame in container.decode(audio=0) if container.streams.audio else ():
            for converted in to_float.resample(frame):
                rate = converted.sample_rate
                pieces.append(converted.to_ndarray().reshape(converted.samples, -1).mean(axis=1))
                samples += converted.samples
            if samples >= max_seconds * rate:
                break
    audio = np.concatenate(pieces)[: round(max_seconds * rate)]
    return audio if rate == SAMPLE_RATE else soxr.resample(audio, rate, SAMPLE_RATE)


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
    with soundfile.SoundFile(content, "w", SAMPLE_RATE, 1, subtype, format=file_format) as file:
        if synthetic:
            file.comment = SYNTHETIC_TAG
        file.write(audio)
    return content.getvalue()
