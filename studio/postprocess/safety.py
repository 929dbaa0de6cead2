"""These checks keep a cut from deleting speech that the text asked for."""

from __future__ import annotations

from studio.postprocess.evidence import Evidence
from studio.postprocess.rules import Cut


def past_the_sentence(cut: Cut, evidence: Evidence) -> Cut:
    """Move a cut at an early EOS peak past any speech that runs on from it to a seam."""
    seam = next((seam for seam in evidence.seams if seam.stop > cut.keep), None)
    if seam is None or not evidence.voiced(cut.keep, seam.start):
        return cut
    keep = evidence.with_pause(seam.start)
    return Cut(keep, cut.removes if evidence.voiced(keep) else "dead air")


def objection(cut: Cut, evidence: Evidence) -> str | None:
    """Return the reason why the cut might delete speech that was asked for, if there is one."""
    config = evidence.config
    click = evidence.at_most(config.click_max_ms)
    if cut.loop is not None and evidence.voiced(cut.loop.stop) > click:
        return "speech resumes after it"
    if evidence.voiced(cut.keep) <= click:
        return None
    if not evidence.trace.text and cut.loop is None:
        return "with no text to go by, that may be what was meant to be said"
    if evidence.pace(cut.keep) < config.trusted_pace:
        return "too little speech would remain for the text"
    if cut.loop is None and _may_fall_on_a_pause_mark(cut, evidence):
        return "that may be the text's own ending, after one of its pause marks"
    return None


def _may_fall_on_a_pause_mark(cut: Cut, evidence: Evidence) -> bool:
    config = evidence.config
    frame_ms = evidence.trace.frame_ms
    kept_ms = evidence.voiced(0, cut.keep) * frame_ms
    removed_ms = evidence.voiced(cut.keep) * frame_ms
    before_ms = 0.0
    after_ms = evidence.length.speech_ms
    for phrase_ms in evidence.length.phrases_ms[:-1]:
        before_ms += phrase_ms
        after_ms -= phrase_ms
        removed_could_hold_the_rest = removed_ms >= config.fastest_pace * after_ms
        # A short last phrase may follow a read of any pace.
        kept_could_end_here = (
            after_ms <= config.short_phrase_ms or kept_ms <= config.slowest_phrase_pace * before_ms
        )
        if removed_could_hold_the_rest and kept_could_end_here:
            return True
    return False


def incomplete(evidence: Evidence, keep: int) -> bool:
    """Tell whether the kept frames hold too little speech. A take without EOS needs more."""
    config = evidence.config
    return evidence.pace(keep) < (
        config.fastest_pace if evidence.trace.ended else config.trusted_pace
    )
