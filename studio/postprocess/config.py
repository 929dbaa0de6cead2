"""This module holds every constant of the rules."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from studio.errors import StudioError

_LARGEST = 10**9
# The first release lacked these constants. With these values, its takes are judged as they were.
_AS_FIRST_RELEASED = {"echo_ended_min_speech_ms": _LARGEST, "desperation_pause_reads": 0}


@dataclass(frozen=True)
class RuleConfig:
    """These constants set the guards and the rules.

    Times are in milliseconds. A `_reads` value is a multiple of the text's median reading time.
    """

    # These set the guards, which stop generation.
    ceiling_reads: float = 2.7
    ceiling_slack_ms: float = 3000
    dead_air_ms: float = 3000

    # No EOS peak or seam before the floor may anchor a cut.
    floor_reads: float = 0.55
    floor_min_ms: float = 400

    # Several rules look for these shapes. A seam is a silence long enough to mark a boundary.
    seam_ms: float = 480
    word_max_ms: float = 400
    click_max_ms: float = 80
    pause_kept_ms: float = 200

    dropout_max_ms: float = 1000
    dropout_reads: float = 0.35

    repetition_max_period_ms: float = 480
    repetition_min_cycles: float = 3
    repetition_min_span_ms: float = 960

    # The three EOS probabilities were measured on another model's sampler.
    silence_tail_probability: float = 0.05
    silence_tail_share: float = 0.7
    stall_ms: float = 1500  # closing silence longer than any healthy pause

    echo_strong_probability: float = 0.10
    echo_strong_max_tail_ms: float = 1200
    echo_strong_min_position: float = 0.68
    echo_ended_min_speech_ms: float = 240  # after the peak, in a take that then sampled EOS
    echo_weak_probability: float = 0.003
    echo_weak_max_tail_ms: float = 640
    echo_weak_min_position: float = 0.85

    desperation_reads: float = 2.25
    desperation_slack_ms: float = 400
    desperation_pause_reads: float = 1.5  # more for the text's pauses, which stretch further
    desperation_min_text_ms: float = 700
    desperation_band_reads: float = 1.3
    desperation_band_slack_ms: float = 480

    ended_tail_click_pause_ms: float = 240

    # These keep a cut from deleting speech. A pace is voiced time over the text's median.
    fastest_pace: float = 0.35  # less speech than this is an incomplete take
    trusted_pace: float = 0.65  # what must remain after a cut of speech, or before a stall
    slowest_phrase_pace: float = 2.7
    short_phrase_ms: float = 1000

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not isinstance(value, int | float) or not 0 <= value <= _LARGEST:
                raise StudioError(f"{name} must be a number from 0 to {_LARGEST:,}, not {value}.")

    @classmethod
    def from_json(cls, stored: Mapping[str, float]) -> RuleConfig:
        """Return the constants that a trace was made with."""
        return cls(**{**_AS_FIRST_RELEASED, **stored})

    def as_json(self) -> dict[str, float]:
        """Return the constants as a trace stores them."""
        values = asdict(self).items()
        return {name: value for name, value in values if value != _AS_FIRST_RELEASED.get(name)}

    @property
    def own_fingerprint(self) -> str | None:
        """Return the fingerprint, unless these are the defaults, which stored keys leave out."""
        return None if self == RuleConfig() else self.fingerprint

    @property
    def fingerprint(self) -> str:
        """Return a short hash that changes with any of the constants."""
        values = {name: float(value) for name, value in self.as_json().items()}
        return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]
