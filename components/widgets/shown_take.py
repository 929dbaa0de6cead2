"""This module holds a take for as long as a visitor's page shows it."""

from __future__ import annotations

import math
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from components.served import ServedFiles
from studio.library.take_files import save_audio, save_trace
from studio.request import Mode
from studio.take import Judged, Take

if TYPE_CHECKING:
    from studio.audio.spectrogram import Spectrogram


class ShownTake:
    """This holds a take or an inspected recording, and the files that the page fetches.

    Takes of one generation can share `served` files, so that their players carry on playing.
    """

    def __init__(
        self,
        take: Judged,
        served: Path | ServedFiles,
        tag: str = "",
        take_id: int | None = None,
        can_retake: bool = False,
        example: str | None = None,
    ) -> None:
        self.take = take
        self.tag = tag
        self.take_id = take_id  # in the library
        self.can_retake = can_retake
        self.example = example  # the title of a bundled take
        self.files = served if isinstance(served, ServedFiles) else ServedFiles(served)
        self.stretch = (0.0, math.inf)  # in seconds, of the spectrogram
        self._analysed: tuple[tuple[float, float], Spectrogram] | None = None

    def url(self, mode: Mode) -> str | None:
        """Return the URL of its sound in a mode, or None if it has no audio."""
        take = self.take
        if not len(take.audio):
            return None
        # The name says what it holds, so that modes which sound the same share one file.
        stem = f"{take.frames_heard(mode)}{'-faded' if take.fades(mode) else ''}"
        return self.files.sound(stem, partial(take.heard, mode), isinstance(take, Take))

    def export(self, mode: Mode, suffix: str) -> Path:
        """Write its audio in the suffix's format, or for .json its trace, and return the file."""
        take = self.take
        assert isinstance(take, Take)
        stem = f"onset-{take.origin.model}-seed{take.request.seed}"
        if suffix == ".json":
            return self._exports.file(stem, suffix, partial(save_trace, take))
        return self._exports.file(f"{stem}-{mode}", suffix, lambda f: save_audio(take, f, mode))

    @cached_property
    def _exports(self) -> ServedFiles:
        """These are never shared, since the word check can change the trace and the cut."""
        return ServedFiles(self.files.root)

    def spectrogram(self) -> Spectrogram | None:
        """Return the spectrogram of its stretch, or None if it has no audio."""
        from studio.audio.spectrogram import spectrogram  # This imports librosa, which is slow.

        if not len(self.take.audio):
            return None
        stretch = self.stretch
        if self._analysed is None or self._analysed[0] != stretch:
            self._analysed = stretch, spectrogram(self.take.audio, *stretch)
        return self._analysed[1]
