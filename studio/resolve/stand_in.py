"""`mini` stands in for a default model that cannot be downloaded, until the hub is back."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from studio.errors import DownloadError, StudioError
from studio.model.catalog import MINI, require_available
from studio.text.codes import language_name

T = TypeVar("T")
SHORTEST_WAIT_SECONDS = 2  # between two looks at the hub
_WAIT_PER_LOOK = 10  # times as long as the last look took, so that a slow hub costs little
_PATIENCE_SECONDS = 1  # a request waits this long for a look, which then goes on without it
_SURE_OF_LANGUAGE = 0.85  # short English lines are taken for Italian with up to 0.8


class DefaultModel:
    """A default model serves the requests that name none, while the hub is sending it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._outage: str | None = None
        self._known_available = False
        self._next_look = 0.0
        self._lock = threading.Lock()

    @property
    def note(self) -> str | None:
        """This says why `mini` stands in, if it does."""
        outage = self._outage
        return outage and f"{outage} Carrying on with {MINI}."

    def fetch(self, fetch: Callable[[str], T], check_weights: bool = False) -> T:
        """Call `fetch` with this model's name or, while that fails, with `mini`.

        With `check_weights`, a caller that needs only the config gets that of the model which
        will really speak: some networks pass the hub's small files and block its large ones.
        """
        self._look_again()
        if (outage := self._outage) is None:
            try:
                if check_weights and not self._known_available:
                    require_available(self.name, patient=True)
                    self._known_available = True
                return fetch(self.name)
            except DownloadError as error:
                outage = str(error)
                self._begin_outage(outage)
        try:
            return fetch(MINI)
        except DownloadError:
            self._outage = None  # there is nothing to carry on with, so each request tries both
            raise DownloadError(
                f"{outage[:-1]}, and nor could the codec that {MINI} needs once; "
                "connect, or point at a checkpoint on this machine with --model FOLDER."
            ) from None

    def _begin_outage(self, reason: str) -> None:
        with self._lock:
            is_new = self._outage is None
            self._outage = reason
            self._next_look = time.monotonic() + SHORTEST_WAIT_SECONDS
        if is_new:
            logging.getLogger(__name__).warning(self.note)

    def _look_again(self) -> None:
        with self._lock:
            if self._outage is None or time.monotonic() < self._next_look:
                return
            self._next_look = float("inf")
        looking = threading.Thread(target=self._look, name="onset-hub", daemon=True)
        looking.start()
        looking.join(_PATIENCE_SECONDS)

    def _look(self) -> None:
        started = time.monotonic()
        with suppress(DownloadError):
            require_available(self.name, patient=False)
            self._outage = None
        now = time.monotonic()
        self._next_look = now + max(_WAIT_PER_LOOK * (now - started), SHORTEST_WAIT_SECONDS)


def require_english(text: str, language: str, note: str | None) -> None:
    """Refuse what `mini` would garble, if there is a `note` that says why it stands in."""
    if note is None or (asked := language_name(language)) == "english":
        return
    if asked == "auto":
        from studio.text.language import detected  # its model takes a moment to load

        paragraphs = filter(str.strip, text.split("\n\n"))
        codes = (detected(paragraph, sure=_SURE_OF_LANGUAGE) for paragraph in paragraphs)
        if (code := next((c for c in codes if c not in (None, "en")), None)) is None:
            return
        asked = language_name(code)
    raise StudioError(
        f"{note.rpartition(' Carrying on')[0]} Its stand-in, {MINI}, speaks English only, and "
        f"cannot take {asked.title()}. If the text is English, name that language."
    )
