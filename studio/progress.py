"""How slow work says what it is doing."""

import time
from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""Called with the step's name and the share of it that is done, if that is known."""


WAITING, SPEAKING, TRANSCRIBING = "Waiting for the model", "Speaking", "Transcribing"
ROUTINE_STEPS = (WAITING, SPEAKING, TRANSCRIBING)  # a long job shows its own count for these


def ignore_progress(step: str, share: float | None) -> None:
    pass


class TimeLeft:
    """From the share of the work that has been done since it was made."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    def words(self, share: float) -> str:
        """Nothing, while it is too early to say."""
        elapsed = time.monotonic() - self._started
        if elapsed < 2 or not share:
            return ""
        if (seconds := elapsed * (1 - share) / share) < 55:
            return f", about {5 * max(round(seconds / 5), 1)} s left"
        hours, minutes = divmod(round(seconds / 60), 60)
        return f", about {f'{hours} h ' * bool(hours)}{minutes} min left"
