"""Text that is still being written while it is spoken."""

from __future__ import annotations

import threading

from studio.errors import StudioError
from studio.request import MAX_TEXT_CHARACTERS


class TextFeed:
    """What follows a request's own text. One thread adds to it while another speaks it."""

    def __init__(self) -> None:
        self._text, self._closed, self._lock = "", False, threading.Lock()

    def add(self, text: str) -> None:
        with self._lock:
            if self._closed:
                raise StudioError("The take has ended, so this text would not be spoken.")
            if len(self._text) + len(text) > MAX_TEXT_CHARACTERS:
                raise StudioError(
                    f"The text is over the limit of {MAX_TEXT_CHARACTERS:,} characters."
                )
            self._text += text

    def close(self) -> None:
        """There is no more."""
        with self._lock:
            self._closed = True

    def read(self) -> tuple[str, bool]:
        """The text so far, and whether that is all."""
        with self._lock:
            return self._text, self._closed
