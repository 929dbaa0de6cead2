"""A job is what the engine is given for one take."""

from __future__ import annotations

from dataclasses import dataclass

from studio.audio import Samples
from studio.request import Request
from studio.text.feed import TextFeed


@dataclass(frozen=True, eq=False)
class Job:
    """A job is a request with its defaults filled in and its reference audio read."""

    request: Request
    reference: Samples | None = None
    notes: tuple[str, ...] = ()
    more: TextFeed | None = None
    written: str | None = None
