"""This module speeds streamed speech up or slows it down without changing its pitch."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress

import av
import numpy as np
from av.filter import Graph

from studio.audio import SAMPLE_RATE, Samples, samples_in
from studio.audio.encoding import as_frame
from studio.audio.levels import faded_out

_BLOCK = samples_in(40)  # atempo can hold back as much as it was given at once


class Tempo:
    """This passes audio through FFmpeg's atempo filter, and gives the result to `hand_on`.

    The result has exactly the input's length over `speed`, however the input is divided.
    """

    def __init__(self, speed: float, hand_on: Callable[[Samples], None]) -> None:
        self._hand_on = hand_on
        self._speed = speed
        self._samples = 0
        self._handed_on = 0
        self._graph = None
        if speed == 1:
            return
        # One filter goes no slower than a half, and skips sound when it goes faster than double.
        stages = math.ceil(abs(math.log2(speed)))
        self._graph = graph = Graph()
        graph.link_nodes(
            graph.add_abuffer(sample_rate=SAMPLE_RATE, format="flt", layout="mono"),
            *(graph.add("atempo", str(speed ** (1 / stages))) for _ in range(stages)),
            graph.add("abuffersink"),
        ).configure()

    @property
    def held_ms(self) -> float:
        """This much of the result is still in the filter."""
        return (self._samples / self._speed - self._handed_on) * 1000 / SAMPLE_RATE

    def add(self, audio: Samples) -> None:
        """Take in more audio, and hand on whatever is ready."""
        if self._graph is None:
            self._hand_on(audio)
            return
        blocks = (audio[first : first + _BLOCK] for first in range(0, len(audio), _BLOCK))
        if ready := [out for block in blocks for out in self._filtered(block)]:
            self._handed_on += sum(map(len, ready))
            self._hand_on(np.concatenate(ready))

    def finish(self) -> None:
        """Hand on the audio that the filter still holds."""
        if self._graph is None:
            return
        # Silence pushes the ending out, since atempo's own flush stops short by a varying amount.
        missing = round(self._samples / self._speed) - self._handed_on
        ending = np.zeros(0, np.float32)
        while len(ending) < missing:
            ending = np.concatenate([ending, *self._filtered(np.zeros(_BLOCK, np.float32))])
        if missing > 0:
            self._hand_on(faded_out(ending[:missing]))

    def _filtered(self, audio: Samples) -> list[Samples]:
        assert self._graph is not None
        self._graph.push(as_frame(audio, self._samples))
        self._samples += len(audio)
        blocks = []
        with suppress(av.BlockingIOError):
            while isinstance(ready := self._graph.pull(), av.AudioFrame):
                blocks.append(ready.to_ndarray()[0].astype("float32"))
        return blocks
