"""This module decides how much of a take can be streamed before `trim` has judged it."""

from __future__ import annotations

from collections.abc import Sequence

from studio.postprocess.config import RuleConfig
from studio.postprocess.evidence import Evidence
from studio.postprocess.trace import Trace
from studio.text.length import Length


def frames_to_send(silent: Sequence[bool], frame_ms: float, config: RuleConfig) -> int:
    """Count the frames before any closing pause, or any lone click or word after a pause."""
    trace = Trace("", frame_ms, (0,) * len(silent), tuple(silent), ended=False)
    evidence = Evidence(trace, Length((), 0), None, config)
    click = evidence.at_most(config.click_max_ms)
    word = evidence.at_most(config.word_max_ms)
    frames = evidence.frames
    for pause in reversed(evidence.silences):
        burst = evidence.voiced(pause.stop)
        if burst > max(click, word) or not pause.start:  # no rule cuts an opening silence
            break
        strands_a_click = len(pause) >= evidence.at_least(config.ended_tail_click_pause_ms)
        strands_a_word = len(pause) >= evidence.at_least(config.seam_ms)
        if not burst or (strands_a_click and burst <= click) or (strands_a_word and burst <= word):
            frames = pause.start
    return frames
