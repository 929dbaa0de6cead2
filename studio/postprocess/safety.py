"""No cut may delete speech that the text asked for."""

from __future__ import annotations

from studio.postprocess.evidence import Evidence
from studio.postprocess.rules import Cut


def past_the_sentence(cut: Cut, seen: Evidence) -> Cut:
    """A peak can come early. Speech that runs on from it to a seam is still the sentence."""
    seam = next((seam for seam in seen.seams if seam.stop > cut.keep), None)
    if seam is None or not seen.voiced(cut.keep, seam.start):
        return cut
    keep = seen.with_pause(seam.start)
    return Cut(keep, cut.removes if seen.voiced(keep) else "dead air")


def objection(cut: Cut, seen: Evidence) -> str | None:
    """Why the cut might delete asked-for speech, if it might."""
    config = seen.config
    click = seen.at_most(config.click_max_ms)
    if cut.loop is not None and seen.voiced(cut.loop.stop) > click:
        return "speech resumes after it"
    if seen.voiced(cut.keep) <= click:
        return None
    if not seen.trace.text and cut.loop is None:
        return "with no text to go by, that may be what was meant to be said"
    if seen.pace(cut.keep) < config.trusted_pace:
        return "too little speech would remain for the text"
    if cut.loop is None and _may_fall_on_a_pause_mark(cut, seen):
        return "that may be the text's own ending, after one of its pause marks"
    return None


def _may_fall_on_a_pause_mark(cut: Cut, seen: Evidence) -> bool:
    config, frame_ms = seen.config, seen.trace.frame_ms
    kept_ms, removed_ms = seen.voiced(0, cut.keep) * frame_ms, seen.voiced(cut.keep) * frame_ms
    before_ms, after_ms = 0.0, seen.length.speech_ms
    for phrase_ms in seen.length.phrases_ms[:-1]:
        before_ms, after_ms = before_ms + phrase_ms, after_ms - phrase_ms
        removed_could_hold_the_rest = removed_ms >= config.fastest_pace * after_ms
        # A short last phrase may follow a read of any pace.
        kept_could_end_here = (
            after_ms <= config.short_phrase_ms or kept_ms <= config.slowest_phrase_pace * before_ms
        )
        if removed_could_hold_the_rest and kept_could_end_here:
            return True
    return False


def incomplete(seen: Evidence, keep: int) -> bool:
    """A take that stalled gets less benefit of the doubt than one that said it was finished."""
    config = seen.config
    return seen.pace(keep) < (config.fastest_pace if seen.trace.ended else config.trusted_pace)
