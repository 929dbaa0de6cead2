"""This module defines the trace, which is the part of a take that the rules read."""

from __future__ import annotations

from dataclasses import dataclass

from studio.postprocess.words import Word


@dataclass(frozen=True)
class Trace:
    """A trace holds a take's text and each frame's id, silence flag and EOS probability."""

    text: str  # empty if it is not known
    frame_ms: float
    ids: tuple[int, ...]  # codebook 0
    silent: tuple[bool, ...]
    ended: bool  # whether the model sampled EOS
    stop_probability: tuple[float | None, ...] = ()  # entry i is the EOS probability after i frames
    terminal: bool = True  # False for a chunk that more text follows
    words: tuple[Word, ...] | None = None  # None if they were not checked
    not_checked: str | None = None  # why not, as a sentence, if a check was wanted
