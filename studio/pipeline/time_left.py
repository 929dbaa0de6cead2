"""How far a reading has come, and how long the rest will take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from studio.progress import ROUTINE_STEPS, Progress, TimeLeft
from studio.text.length import expected_length


class PartsLeft:
    """Counts in expected speaking time, from the first audio, so that loading is left out."""

    def __init__(self, texts: Mapping[int, str], parts: int, progress: Progress) -> None:
        """`texts` are those still to speak, by number, out of `parts` in all."""
        self._due = {number: expected_length(text).read_ms for number, text in texts.items()}
        self._parts, self._progress = parts, progress
        self._total_ms, self._finished_ms = sum(self._due.values()), 0.0
        self._running: dict[int, float] = {}
        self._clock: TimeLeft | None = None

    def advance(self, number: int, spoken_ms: float) -> None:
        self._clock = self._clock or TimeLeft()
        self._running[number] = max(self._running.get(number, 0), min(spoken_ms, self._due[number]))

    def finish(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self._running.pop(number, None)
            self._finished_ms += self._due.pop(number)

    def report(self, step: str, share: float | None) -> None:
        if step not in ROUTINE_STEPS:
            self._progress(step, share)
            return
        share = (self._finished_ms + sum(self._running.values())) / self._total_ms
        done = f"{self._parts - len(self._due):,} of {self._parts:,} parts done"
        self._progress(done + (self._clock.words(share) if self._clock else ""), share)
