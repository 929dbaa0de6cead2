"""This module carries text that is still being written while it is spoken."""

from __future__ import annotations

import threading

from studio.errors import StudioError
from studio.text.checks import MAX_TEXT_CHARACTERS

TEXT_WAIT_SECONDS = 60
NO_MORE_TEXT = f"No more text came for {TEXT_WAIT_SECONDS} s."


class TextFeed:
    """A feed is a text buffer that one thread adds to while another speaks it."""

    def __init__(self, limit: int = MAX_TEXT_CHARACTERS) -> None:
        self._text = ""
        self._closed = False
        self._changed = threading.Condition()
        self._limit = limit
        self.characters = 0

    def add(self, text: str) -> None:
        """Append text, unless the feed is closed or would pass its limit."""
        with self._changed:
            if self._closed:
                raise StudioError("The take has ended, so this text would not be spoken.")
            if self.characters + len(text) > self._limit:
                raise StudioError(f"The text is over the limit of {self._limit:,} characters.")
            self._text = self._text + text
            self.characters = self.characters + len(text)
            self._changed.notify_all()

    def close(self) -> None:
        """Mark the text as complete, and wake any thread that waits for more."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def read(self) -> tuple[str, bool]:
        """Return the text so far, and whether the feed is closed."""
        with self._changed:
            return self._text, self._closed

    def wait(self, characters: int, seconds: float) -> bool:
        """Wait for the feed to close or hold more than `characters`, and tell whether it did."""
        with self._changed:
            return self._changed.wait_for(
                lambda: self._closed or len(self._text) > characters, seconds
            )

    def take(self, characters: int) -> str:
        """Remove and return the first `characters` of the text."""
        with self._changed:
            opening = self._text[:characters]
            self._text = self._text[characters:]
            return opening
