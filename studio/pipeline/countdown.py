"""The countdown says how far a job of several takes has come, and how long the rest will take."""

from __future__ import annotations

from collections.abc import Sequence

from studio.audio import FRAME_MS
from studio.pipeline.retries import Slot
from studio.progress import ROUTINE_STEPS, Progress, TimeLeft
from studio.text.length import expected_length


class Countdown:
    """A countdown counts characters. Its clock starts with the first audio, after any loading."""

    def __init__(self, texts: Sequence[str], count: int, unit: str, progress: Progress) -> None:
        """`texts` are those still to speak, out of `count` parts or takes in all."""
        self._count = count
        self._unit = unit
        self._progress = progress
        self._done = count - len(texts)
        self._characters = sum(map(len, texts))
        self._finished_characters = 0
        self._running: dict[Slot, float] = {}
        self._clock: TimeLeft | None = None

    def advance(self, slot: Slot, frames: int) -> None:
        """Note that a slot's current try has this many frames."""
        self._clock = self._clock or TimeLeft()
        share = min(frames * FRAME_MS / expected_length(slot.text).read_ms, 1)
        self._running[slot] = max(self._running.get(slot, 0), share * len(slot.text))

    def finish(self, slot: Slot) -> None:
        """Note that a slot needs no more tries."""
        self._running.pop(slot, None)
        self._finished_characters += len(slot.text)
        self._done += 1

    def report(self, step: str, share: float | None) -> None:
        """Pass progress on, with the count in place of the steps that every batch goes through."""
        if step not in ROUTINE_STEPS or self._count == 1:
            self._progress(step, share)
            return
        share = min((self._finished_characters + sum(self._running.values())) / self._characters, 1)
        done = f"{self._done:,} of {self._count:,} {self._unit} done"
        self._progress(done + (self._clock.words(share) if self._clock else ""), share)
