"""This module decodes a recording of up to two hours once, so that any stretch can be read."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.files import check_size, decoded_blocks, opened
from studio.audio.levels import WINDOW, window_levels_dbfs, windows
from studio.errors import StudioError

MAX_HOURS = 2
CLIPPED_PEAK = 0.99
_BYTES_IN_MEMORY = 8_000_000
_SAMPLE_BYTES = 4


class Source:
    """A source keeps a recording's levels in memory, and its samples in a temporary file."""

    def __init__(self, file: Path) -> None:
        self._decoded = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._decoded.close)
        self.losses: list[str] = []  # a sentence, if the file is damaged
        levels = []
        peaks = []
        rest = np.zeros(0, np.float32)
        with opened(file) as stream:
            for block in decoded_blocks(stream, file.name, self.losses.append, MAX_HOURS):
                try:
                    self._decoded.write(block.tobytes())
                except OSError as error:
                    raise StudioError(
                        f"{file.name} cannot be unpacked: {error.strerror}."
                    ) from None
                rest = np.concatenate([rest, block])
                levels.append(window_levels_dbfs(rest, WINDOW))
                peaks.append(np.abs(windows(rest, WINDOW)).max(axis=1))
                rest = rest[len(peaks[-1]) * WINDOW :]
        self.levels = np.concatenate(levels)  # one for each WINDOW, as with the peaks
        self.peaks = np.concatenate(peaks)
        self.seconds = self._decoded.tell() // _SAMPLE_BYTES / SAMPLE_RATE

    def read(self, start: float, end: float) -> Samples:
        """Return the samples between two times in seconds. Any thread may call it."""
        first, last = (round(seconds * SAMPLE_RATE) * _SAMPLE_BYTES for seconds in (start, end))
        with self._lock:
            self._decoded.seek(first)
            return np.frombuffer(self._decoded.read(last - first), np.float32)


def open_source(file: str | Path) -> Source:
    """Decode a recording, or reuse a recent decoding if the file has not changed."""
    return _decoded(*identity(file))


def identity(file: str | Path) -> tuple[Path, Hashable]:
    """Return a cache key that stays equal for as long as the file is unchanged."""
    path = Path(file).expanduser()
    status = check_size(path)
    return path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(2)
def _decoded(file: Path, _: Hashable) -> Source:
    return Source(file)
