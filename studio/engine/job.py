"""What the engine is given for one take."""

from __future__ import annotations

from dataclasses import dataclass

from studio.audio import Samples
from studio.request import Request
from studio.text.feed import TextFeed


@dataclass(frozen=True, eq=False)
class Job:
    """A request with its defaults filled in and its reference read."""

    request: Request
    reference: Samples | None = None
    notes: tuple[str, ...] = ()
    more: TextFeed | None = None
    written: str | None = None
