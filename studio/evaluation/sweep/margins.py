"""This module measures how far each postprocess threshold lies from the healthy takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from studio.postprocess.config import RuleConfig
from studio.postprocess.evidence import Evidence
from studio.postprocess.rules import loops


@dataclass(frozen=True)
class _Threshold:
    quantity: str
    healthy: Literal["under", "over"]
    of: Callable[[Evidence], float | None]


@dataclass(frozen=True)
class Margin:
    """A margin compares one threshold with the healthy takes, and counts those that cross it."""

    constant: str
    quantity: str
    healthy: str
    threshold: float
    takes: int
    median: float
    nearest: float
    crossed: int


def _ms(seen: Evidence, frames: int) -> float:
    return frames * seen.trace.frame_ms


def _reads(seen: Evidence, frames: int, slack_ms: float = 0) -> float:
    return (_ms(seen, frames) - slack_ms) / max(seen.length.read_ms, 1)


def _longest(seen: Evidence, runs: Iterable[range]) -> float:
    return _ms(seen, max(map(len, runs), default=0))


def _pauses(seen: Evidence) -> list[range]:
    return [run for run in seen.silences if run.start and run.stop < seen.speech_end]


def _last_burst(seen: Evidence, pause_ms: float) -> float | None:
    last = _pauses(seen)[-1:]
    return (
        _ms(seen, seen.speech_end - last[0].stop) if _longest(seen, last) >= pause_ms > 0 else None
    )


def _longest_loop(seen: Evidence) -> float:
    any_length = replace(seen, config=replace(seen.config, repetition_min_span_ms=0))
    return _longest(seen, (span for span, _ in loops(any_length)))


_PEAK = _Threshold(
    "EOS peak",
    "under",
    lambda s: s.eos_peak.probability if s.eos_peak else None,
)
_SLOW = _Threshold("Pace", "over", lambda seen: seen.pace(seen.frames))
_THRESHOLDS = {
    "ceiling_reads": _Threshold(
        "Length less its slack, in reads",
        "under",
        lambda seen: _reads(seen, seen.frames, seen.config.ceiling_slack_ms),
    ),
    "dead_air_ms": _Threshold("Longest silence", "under", lambda s: _longest(s, s.silences)),
    "floor_reads": _Threshold("End of speech, in reads", "over", lambda s: _reads(s, s.speech_end)),
    "seam_ms": _Threshold("Longest pause in speech", "under", lambda s: _longest(s, _pauses(s))),
    "word_max_ms": _Threshold(
        "Speech after a last seam", "over", lambda seen: _last_burst(seen, seen.config.seam_ms)
    ),
    "click_max_ms": _Threshold(
        "Speech after a last pause",
        "over",
        lambda seen: _last_burst(seen, seen.config.ended_tail_click_pause_ms),
    ),
    "dropout_reads": _Threshold("Length, in reads", "over", lambda s: _reads(s, s.frames)),
    "repetition_min_span_ms": _Threshold("Longest loop", "under", _longest_loop),
    "stall_ms": _Threshold("Closing silence", "under", lambda s: _ms(s, s.frames - s.speech_end)),
    "silence_tail_probability": _PEAK,
    "echo_strong_probability": _PEAK,
    "echo_weak_probability": _PEAK,
    "desperation_reads": _Threshold(
        "End of speech less its slack, in reads",
        "under",
        lambda seen: _reads(seen, seen.speech_end, seen.desperation_slack_ms),
    ),
    "fastest_pace": _SLOW,
    "trusted_pace": _SLOW,
    "slowest_phrase_pace": replace(_SLOW, healthy="under"),
}


def quantities(seen: Evidence) -> dict[str, float]:
    """Return the value that each threshold is compared with, where this take has one."""
    found = {name: threshold.of(seen) for name, threshold in _THRESHOLDS.items()}
    return {name: value for name, value in found.items() if value is not None}


def margins(healthy: list[Mapping[str, float]], rules: RuleConfig) -> list[Margin]:
    """Return the margin of each threshold for which some healthy take has a value."""
    found = []
    for name, threshold in _THRESHOLDS.items():
        values = np.array([take[name] for take in healthy if name in take])
        if not len(values):
            continue
        limit = getattr(rules, name)
        sign = 1 if threshold.healthy == "under" else -1
        nearest = sign * (sign * values).max()
        crossed = (sign * values >= sign * limit).sum()
        figures = len(values), float(np.median(values)), float(nearest), int(crossed)
        found.append(Margin(name, threshold.quantity, threshold.healthy, limit, *figures))
    return found
