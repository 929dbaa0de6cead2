"""Text that is still being written while it is spoken."""

from __future__ import annotations

import threading

from studio.errors import StudioError
from studio.text.checks import MAX_TEXT_CHARACTERS

TEXT_WAIT_SECONDS = 60
NO_MORE_TEXT = f"No more text came for {TEXT_WAIT_SECONDS} s."


class TextFeed:
    """One thread adds to it while another speaks it."""

    def __init__(self, limit: int = MAX_TEXT_CHARACTERS) -> None:
        self._text, self._closed, self._changed = "", False, threading.Condition()
        self._limit, self.characters = limit, 0

    def add(self, text: str) -> None:
        with self._changed:
            if self._closed:
                raise StudioError("The take has ended, so this text would not be spoken.")
            if self.characters + len(text) > self._limit:
                raise StudioError(f"The text is over the limit of {self._limit:,} characters.")
            self._text, self.characters = self._text + text, self.characters + len(text)
            self._changed.notify_all()

    def close(self) -> None:
        """There is no more."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def read(self) -> tuple[str, bool]:
        """The text so far, and whether that is all."""
        with self._changed:
            return self._text, self._closed

    def wait(self, characters: int, seconds: float) -> bool:
        """Whether, within this time, it was closed or had more than `characters` to read."""
        with self._changed:
            return self._changed.wait_for(
                lambda: self._closed or len(self._text) > characters, seconds
            )

    def take(self, characters: int) -> str:
        """Its opening, which `read` then leaves out."""
        with self._changed:
            opening, self._text = self._text[:characters], self._text[characters:]
            return opening
