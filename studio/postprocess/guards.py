"""This module defines the two guards that stop a runaway take while it is generated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from studio.postprocess.config import RuleConfig
from studio.text.length import expected_length


@dataclass(frozen=True)
class Guard:
    """A guard records which limit a take reached, and at which frame."""

    name: Literal["ceiling", "dead_air"]
    frames: int  # how many the take has when the guard stops it


def ceiling_frames(read_ms: float, frame_ms: float, config: RuleConfig) -> int:
    """Return the most frames that a take may have if its text usually lasts `read_ms`."""
    return max(int((config.ceiling_reads * read_ms + config.ceiling_slack_ms) / frame_ms), 1)


def find_guard(
    text: str, silent: Sequence[bool], frame_ms: float, config: RuleConfig
) -> Guard | None:
    """Return the first guard that these frames reach, if they reach one."""
    ceiling = ceiling_frames(expected_length(text).read_ms, frame_ms, config)
    dead_air = math.ceil(config.dead_air_ms / frame_ms)
    run = 0
    for frames, is_silent in enumerate(silent[:ceiling], start=1):
        run = run + 1 if is_silent else 0
        if run == dead_air:
            return Guard("dead_air", frames)
    return Guard("ceiling", ceiling) if len(silent) >= ceiling else None
