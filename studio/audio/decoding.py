"""This module decodes audio in blocks, with soundfile for WAV and FLAC and FFmpeg for the rest.

A damaged file of any format goes to FFmpeg, which reads on past what it cannot decode.
"""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Callable, Generator, Iterator
from itertools import chain, groupby
from typing import Any, BinaryIO

import av
import numpy as np
import soundfile

from studio.audio import Samples
from studio.errors import StudioError

# The file is handed over already open, and no protocol has this name: so a playlist
# cannot make FFmpeg open another file or a URL.
_NOTHING_ELSE = {"protocol_whitelist": "none"}
_MOST_WAV_CHUNKS = 1_000
_OPEN_LENGTH = 0x7FFF0000  # from here on, a length is a streaming recorder's placeholder
_PADDING_SECONDS = 0.25  # a lossy file's stated length may be too long by this much

Blocks = Generator[tuple[int, Samples]]  # each with its sample rate


class Decoder:
    """A decoder reads one open file, and gives `on_loss` a sentence if some sound is unreadable."""

    def __init__(
        self,
        stream: BinaryIO,
        name: str,
        check_seconds: Callable[[float], None],
        on_loss: Callable[[str], object],
    ) -> None:
        self._stream = stream
        self._name = name
        self._check_seconds = check_seconds
        self._on_loss = on_loss
        self._size = stream.seek(0, io.SEEK_END)
        self._seconds = 0.0  # how much FFmpeg has decoded
        self._bad_packets: list[float] = []  # the time of each

    def blocks(self) -> Blocks:
        """Yield the file's sound as [channel, sample] blocks, each with its sample rate."""
        opening = self._read(0, 12)
        is_wav = opening[:4] == b"RIFF" and opening[8:] == b"WAVE"
        stated, present = self._wav_data_bytes() if is_wav else (0, 0)
        if present < stated < _OPEN_LENGTH:
            self._on_loss(f"{self._name} is cut off after {present / stated:.0%} of its sound.")
        done = 0
        if (is_wav and stated == present) or opening[:4] == b"fLaC":
            try:
                for rate, block in self._by_soundfile():
                    done += block.shape[1]
                    yield rate, block
                return
            except soundfile.SoundFileError:
                pass
        for rate, block in self._by_ffmpeg(ignore_length=stated < present):
            if block.shape[1] > done:  # both decode exactly, so one can go on from the other
                yield rate, block[:, done:]
            done = max(done - block.shape[1], 0)

    def _by_soundfile(self) -> Blocks:
        self._stream.seek(0)
        with soundfile.SoundFile(self._stream, "r") as file:
            if file.frames < 2**62:  # a larger count means that the length is unknown
                self._check_seconds(file.frames / file.samplerate)
            frames = min(file.samplerate, 2**20 // file.channels)
            while len(block := file.read(frames, "float32", always_2d=True)):
                yield file.samplerate, block.T
            if file.tell() < file.frames:
                raise soundfile.SoundFileError

    def _by_ffmpeg(self, ignore_length: bool) -> Blocks:
        self._stream.seek(0)
        options = _NOTHING_ELSE | ({"ignore_length": "1"} if ignore_length else {})
        unreadable = StudioError(f"{self._name} is not audio in a format that can be read.")
        try:
            with av.open(self._stream, "r", options=options) as container:
                # Some formats only guess their length, and some do not give it.
                self._check_seconds((container.duration or 0) / av.time_base / 1.01)
                if (track := container.streams.best("audio")) is not None:
                    yield from _as_blocks(self._frames(container, track))
                    if self._bad_packets and not self._seconds:
                        raise unreadable
                    self._tell_of_losses(container, track)
        except av.FFmpegError:
            raise unreadable from None

    def _frames(self, container: Any, track: Any) -> Iterator[av.AudioFrame]:
        try:
            for packet in container.demux(track):
                for frame in self._decoded(packet):
                    self._seconds += frame.samples / max(frame.sample_rate, 1)
                    yield frame
        except av.FFmpegError:  # the container itself breaks off
            self._bad_packets.append(self._seconds)

    def _decoded(self, packet: Any) -> list[av.AudioFrame]:
        try:
            return packet.decode()
        except av.FFmpegError:
            if b"ID3" not in bytes(packet):  # an MP3 that was joined on starts with this tag
                self._bad_packets.append(self._seconds)
            return []

    def _tell_of_losses(self, container: Any, track: Any) -> None:
        # What follows an MP3's last frame is a tag or padding, and was never sound.
        junk_follows = container.format.name == "mp3"
        lost = [at for at in self._bad_packets if at < self._seconds or not junk_follows]
        stated = _stated_seconds(container, track, self._size)
        padding = 0.001 if container.format.name == "flac" else _PADDING_SECONDS
        if stated - self._seconds > padding:
            read = f"{self._seconds:.1f} s of its {stated:.1f} s could be read"
            self._on_loss(f"{self._name} is damaged or cut off: {read}.")
        elif lost:
            self._on_loss(f"{self._name} is damaged at {lost[0]:.1f} s, and some sound was lost.")

    def _wav_data_bytes(self) -> tuple[int, int]:
        """Return the data's size as the header states it, and as the file holds it.

        A recorder that was interrupted leaves the length that it last wrote.
        """
        place = 12
        for _ in range(_MOST_WAV_CHUNKS):
            name, size = self._chunk_at(place)
            if name == b"data":
                rest = self._size - place - 8
                return size, size if size <= rest and self._is_end(place + 8 + size) else rest
            place += 8 + size + size % 2
        return 0, 0

    def _is_end(self, place: int) -> bool:
        """Tell whether nothing follows this place, or only another chunk or a tag."""
        for start in (place, place + 1):  # a chunk of odd length is padded, but not by all writers
            name, size = self._chunk_at(start)
            is_chunk = re.fullmatch(rb"[\w ]{4}", name) and start + 8 + size <= self._size
            if is_chunk or name[:3] in (b"ID3", b"TAG"):
                return True
        return self._size - place < 8

    def _chunk_at(self, place: int) -> tuple[bytes, int]:
        return struct.unpack("<4sI", self._read(place, 8).ljust(8, b"\0"))

    def _read(self, place: int, count: int) -> bytes:
        self._stream.seek(place)
        return self._stream.read(count)


def _stated_seconds(container: Any, track: Any, file_bytes: int) -> float:
    """Return the track's length, or 0 if FFmpeg has none or guessed it from the file's size."""
    if track.duration is not None:
        seconds = float(track.duration * track.time_base)
    else:
        seconds = (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
    kind = container.format.name
    fits_the_file = seconds * (track.cctx.bit_rate or 0) <= 8 * file_bytes
    return 0 if kind in ("aac", "wav") or (kind == "mp3" and fits_the_file) else seconds


def _as_blocks(frames: Iterator[av.AudioFrame]) -> Blocks:
    for (rate, *_), alike in groupby(frames, _format_of):  # joined files can change it
        # Only the sample format is converted here: FFmpeg's own downmix adds 3 dB.
        to_float = av.AudioResampler(format="flt", frame_size=max(rate, 1))
        for frame in chain(alike, [None]):
            for second in to_float.resample(frame):
                samples = np.asarray(second.to_ndarray(), np.float32)
                yield rate, samples.reshape(second.samples, -1).T


def _format_of(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name
