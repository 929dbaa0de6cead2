"""This module lets slow work report what it is doing and how long it has left."""

import time
from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""A progress callback takes the step's name and the share of it that is done, if known."""


WAITING = "Waiting for the model"
SPEAKING = "Speaking"
TRANSCRIBING = "Transcribing"
ROUTINE_STEPS = (WAITING, SPEAKING, TRANSCRIBING)  # a long job shows its own count for these


def ignore_progress(step: str, share: float | None) -> None:
    """Discard a report, for callers that show no progress."""


class TimeLeft:
    """This estimates the time left from the share of the work done since it was created."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    def words(self, share: float) -> str:
        """Return a phrase such as ", about 5 min left", or "" while it is too early to say."""
        elapsed = time.monotonic() - self._started
        if elapsed < 2 or not share:
            return ""
        if (seconds := elapsed * (1 - share) / share) < 55:
            return f", about {5 * max(round(seconds / 5), 1)} s left"
        hours, minutes = divmod(round(seconds / 60), 60)
        return f", about {hours} h {minutes} min left" if hours else f", about {minutes} min left"
