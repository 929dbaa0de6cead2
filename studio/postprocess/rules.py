"""This module holds the rules. Each reads the evidence alone, and the resolver orders them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from studio.postprocess.evidence import EosPeak, Evidence
from studio.postprocess.word_faults import quoted


@dataclass(frozen=True)
class Cut:
    """A cut is a rule's proposal to keep only the first `keep` frames."""

    keep: int
    removes: str  # in plain words
    loop: range | None = None  # frames that only repeat, and so are not speech


def dropout(evidence: Evidence) -> bool:
    """Tell whether the take is too short to be its text, which no cut can mend."""
    config = evidence.config
    shortest_ms = min(config.dropout_max_ms, config.dropout_reads * evidence.length.read_ms)
    return evidence.frames < evidence.at_least(shortest_ms)


def extra_speech(evidence: Evidence) -> Cut | None:
    """Cut the extra or repeated words that were heard after the text's last word."""
    if not evidence.closing_words:
        return None
    end = evidence.text_end
    pause_end = next((run.stop for run in evidence.silences if run.start == end), end)
    keep = min(evidence.with_pause(end), pause_end)
    return Cut(keep, f"{quoted(evidence.closing_words)} after the last word")


def repetition(evidence: Evidence) -> Cut | None:
    """Cut an exact short cycle of ids that goes on too long, keeping its first turn."""
    first = min(loops(evidence), key=lambda found: (found[0].start, found[1]), default=None)
    if first is None:
        return None
    span, period = first
    return Cut(span.start + period, "a loop", range(span.start + period, span.stop))


def loops(evidence: Evidence) -> Iterator[tuple[range, int]]:
    """Yield the frames and the period of each exact cycle that is long enough to be a loop."""
    ids = evidence.trace.ids
    config = evidence.config
    for period in range(1, min(evidence.at_most(config.repetition_max_period_ms), len(ids)) + 1):
        shortest = max(
            config.repetition_min_cycles * period, evidence.at_least(config.repetition_min_span_ms)
        )
        start = 0
        for repeats, group in groupby(a == b for a, b in zip(ids, ids[period:], strict=False)):
            count = len(list(group))
            span = range(start, start + count + period)
            start += count
            # Silence repeats by nature, so every turn of a loop must hold some speech.
            if repeats and len(span) >= shortest:
                turns = len(span) // period
                if evidence.voiced(span.start, span.stop) >= turns:
                    yield span, period


def silence_tail(evidence: Evidence) -> Cut | None:
    """Cut a take that lacks EOS at its EOS peak, if mostly silence or one stray word follows."""
    config = evidence.config
    peak = _anchoring_peak(evidence)
    if evidence.trace.ended or peak is None or peak.probability < config.silence_tail_probability:
        return None
    tail = evidence.frames - peak.frames
    voiced = evidence.voiced(peak.frames)
    seam_then_a_word = any(
        seam.stop - peak.frames >= evidence.at_least(config.seam_ms)
        and evidence.voiced(seam.stop) <= evidence.at_most(config.word_max_ms)
        for seam in evidence.seams
    )
    if not (seam_then_a_word or (tail - voiced) / tail >= config.silence_tail_share):
        return None
    return Cut(peak.frames, "silence, then stray speech" if voiced else "dead air")


def terminal_echo(evidence: Evidence) -> Cut | None:
    """Cut a take at an EOS peak near its end, where a word or two follow."""
    config = evidence.config
    peak = _peak_before_a_word(evidence) if evidence.trace.ended else _anchoring_peak(evidence)
    if not evidence.trace.terminal or peak is None:
        return None
    tail = evidence.frames - peak.frames
    position = peak.frames / evidence.frames
    strong = (
        peak.probability >= config.echo_strong_probability
        and tail <= evidence.at_most(config.echo_strong_max_tail_ms)
        and position >= config.echo_strong_min_position
    )
    weak = (
        evidence.guard is not None
        and evidence.guard.name == "ceiling"
        and peak.probability >= config.echo_weak_probability
        and tail <= evidence.at_most(config.echo_weak_max_tail_ms)
        and position >= config.echo_weak_min_position
    )
    return Cut(peak.frames, "what followed the EOS peak") if strong or weak else None


def _anchoring_peak(evidence: Evidence) -> EosPeak | None:
    return evidence.peak_within(evidence.first_anchor, evidence.frames)


def _peak_before_a_word(evidence: Evidence) -> EosPeak | None:
    """EOS grows likely over the last frames of any healthy take, so those hold no peak."""
    word = max(evidence.at_least(evidence.config.echo_ended_min_speech_ms), 1)
    voiced = [frame for frame, silent in enumerate(evidence.trace.silent) if not silent]
    if len(voiced) < word:
        return None
    return evidence.peak_within(evidence.first_anchor, voiced[-word] + 1)


def desperation(evidence: Evidence) -> Cut | None:
    """Cut a take so long that it must hold babble, at the first seam or a plausible EOS peak."""
    if not evidence.overlong:
        return None
    config = evidence.config
    removes = "speech far beyond the text's length"
    for seam in evidence.seams:
        if evidence.first_anchor <= seam.start < evidence.speech_end:
            return Cut(seam.start, removes)
    band_ms = (
        config.desperation_band_reads * evidence.length.read_ms + config.desperation_band_slack_ms
    )
    peak = _anchoring_peak(evidence)
    if peak and peak.frames <= evidence.at_most(band_ms):
        return Cut(peak.frames, removes)
    if evidence.text_is_over and evidence.text_end < evidence.speech_end:
        return Cut(evidence.text_end, removes)
    return None


def ended_tail(evidence: Evidence) -> Cut | None:
    """Cut the dead air, stranded click or stranded word that came before a take's EOS."""
    if not evidence.trace.ended:
        return None
    config = evidence.config
    gap = next((run for run in reversed(evidence.silences) if run.stop < evidence.speech_end), None)
    if gap is not None and gap.start >= evidence.first_anchor:
        burst = evidence.speech_end - gap.stop
        keep = min(evidence.with_pause(gap.start), gap.stop)
        stranded = len(gap) >= evidence.at_least(config.ended_tail_click_pause_ms)
        if stranded and burst <= evidence.at_most(config.click_max_ms):
            return Cut(keep, "silence, then a click")
        if (
            evidence.trace.terminal
            and gap in evidence.seams
            and burst <= evidence.at_most(config.word_max_ms)
        ):
            return Cut(keep, "silence, then one stray word")
    if evidence.speech_end and evidence.frames - evidence.speech_end >= evidence.at_least(
        config.seam_ms
    ):
        return Cut(evidence.with_pause(evidence.speech_end), "dead air")
    return None
