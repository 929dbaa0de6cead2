"""How much of a take can be sent while it is generated, if `trim` is to act on the rest."""

from __future__ import annotations

from collections.abc import Sequence

from studio.postprocess.config import RuleConfig
from studio.postprocess.evidence import Evidence
from studio.postprocess.trace import Trace
from studio.text.length import Length


def frames_to_send(silent: Sequence[bool], frame_ms: float, config: RuleConfig) -> int:
    """All but a closing pause, and a click or a word that stands alone after one."""
    trace = Trace("", frame_ms, (0,) * len(silent), tuple(silent), ended=False)
    seen = Evidence(trace, Length((), 0), None, config)
    click, word = seen.at_most(config.click_max_ms), seen.at_most(config.word_max_ms)
    frames = seen.frames
    for pause in reversed(seen.silences):
        burst = seen.voiced(pause.stop)
        if burst > max(click, word) or not pause.start:  # no rule cuts an opening silence
            break
        strands_a_click = len(pause) >= seen.at_least(config.ended_tail_click_pause_ms)
        strands_a_word = len(pause) >= seen.at_least(config.seam_ms)
        if not burst or (strands_a_click and burst <= click) or (strands_a_word and burst <= word):
            frames = pause.start
    return frames
