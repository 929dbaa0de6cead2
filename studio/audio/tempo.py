"""This module speeds streamed speech up or slows it down without changing its pitch."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress

import av
from av.filter import Graph

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.encoding import as_frame


class Tempo:
    """This passes audio through FFmpeg's atempo filter, and gives the result to `hand_on`."""

    def __init__(self, speed: float, hand_on: Callable[[Samples], None]) -> None:
        self._hand_on = hand_on
        self._samples = 0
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

    def add(self, audio: Samples) -> None:
        """Take in more audio, and hand on whatever is ready."""
        if self._graph is None:
            self._hand_on(audio)
        elif len(audio):
            self._filter(as_frame(audio, self._samples))
            self._samples += len(audio)

    def finish(self) -> None:
        """Hand on the audio that the filter still holds."""
        self._filter(None)

    def _filter(self, frame: av.AudioFrame | None) -> None:
        if self._graph is not None:
            self._graph.push(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while isinstance(ready := self._graph.pull(), av.AudioFrame):
                    self._hand_on(ready.to_ndarray()[0].astype("float32"))
