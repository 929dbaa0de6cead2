"""The six rules. Each reads the evidence alone; the resolver orders them and has the last word."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from studio.postprocess.evidence import Evidence


@dataclass(frozen=True)
class Cut:
    keep: int
    removes: str  # in plain words
    loop: range | None = None  # frames that only repeat, and so are not speech


def dropout(seen: Evidence) -> bool:
    """Too short to be its text. There is nothing to cut."""
    config = seen.config
    shortest_ms = min(config.dropout_max_ms, config.dropout_reads * seen.length.read_ms)
    return seen.frames < seen.at_least(shortest_ms)


def repetition(seen: Evidence) -> Cut | None:
    """An exact short cycle that goes on too long. Its first turn is kept."""
    first = min(loops(seen), key=lambda found: (found[0].start, found[1]), default=None)
    if first is None:
        return None
    span, period = first
    return Cut(span.start + period, "a loop", range(span.start + period, span.stop))


def loops(seen: Evidence) -> Iterator[tuple[range, int]]:
    ids, config = seen.trace.ids, seen.config
    for period in range(1, min(seen.at_most(config.repetition_max_period_ms), len(ids)) + 1):
        shortest = max(
            config.repetition_min_cycles * period, seen.at_least(config.repetition_min_span_ms)
        )
        start = 0
        for repeats, group in groupby(a == b for a, b in zip(ids, ids[period:], strict=False)):
            count = len(list(group))
            span, start = range(start, start + count + period), start + count
            # Silence repeats by nature, so every turn of a loop must hold some speech.
            if repeats and len(span) >= shortest:
                turns = len(span) // period
                if seen.voiced(span.start, span.stop) >= turns:
                    yield span, period


def silence_tail(seen: Evidence) -> Cut | None:
    """It never stopped, but nearly did, and what follows is silence or silence and one word."""
    config, peak = seen.config, seen.peak
    if seen.trace.ended or peak is None or peak.probability < config.silence_tail_probability:
        return None
    tail, voiced = seen.frames - peak.frames, seen.voiced(peak.frames)
    seam_then_a_word = any(
        seam.stop - peak.frames >= seen.at_least(config.seam_ms)
        and seen.voiced(seam.stop) <= seen.at_most(config.word_max_ms)
        for seam in seen.seams
    )
    if not (seam_then_a_word or (tail - voiced) / tail >= config.silence_tail_share):
        return None
    return Cut(peak.frames, "silence, then stray speech" if voiced else "dead air")


def terminal_echo(seen: Evidence) -> Cut | None:
    """It nearly stopped close to its end, then said a word or two more with no seam."""
    config, peak = seen.config, seen.peak
    if seen.trace.ended or not seen.trace.terminal or peak is None:
        return None
    tail, position = seen.frames - peak.frames, peak.frames / seen.frames
    strong = (
        peak.probability >= config.echo_strong_probability
        and tail <= seen.at_most(config.echo_strong_max_tail_ms)
        and position >= config.echo_strong_min_position
    )
    weak = (
        seen.guard is not None
        and seen.guard.name == "ceiling"
        and peak.probability >= config.echo_weak_probability
        and tail <= seen.at_most(config.echo_weak_max_tail_ms)
        and position >= config.echo_weak_min_position
    )
    return (
        Cut(peak.frames, "what followed the point where it nearly stopped")
        if strong or weak
        else None
    )


def desperation(seen: Evidence) -> Cut | None:
    """So long that it must hold babble: cut at the first seam, or else at a plausible peak."""
    if not seen.overlong:
        return None
    config, removes = seen.config, "speech far beyond the text's length"
    for seam in seen.seams:
        if seen.floor <= seam.start < seen.speech_end:
            return Cut(seam.start, removes)
    band_ms = config.desperation_band_reads * seen.length.read_ms + config.desperation_band_slack_ms
    if seen.peak and seen.peak.frames <= seen.at_most(band_ms):
        return Cut(seen.peak.frames, removes)
    return None


def ended_tail(seen: Evidence) -> Cut | None:
    """It stopped properly, but after dead air, a stranded click or a stranded word."""
    if not seen.trace.ended:
        return None
    config = seen.config
    gap = next((run for run in reversed(seen.silences) if run.stop < seen.speech_end), None)
    if gap is not None and gap.start >= seen.floor:
        burst, keep = seen.speech_end - gap.stop, min(seen.with_pause(gap.start), gap.stop)
        stranded = len(gap) >= seen.at_least(config.ended_tail_click_pause_ms)
        if stranded and burst <= seen.at_most(config.click_max_ms):
            return Cut(keep, "silence, then a click")
        if seen.trace.terminal and gap in seen.seams and burst <= seen.at_most(config.word_max_ms):
            return Cut(keep, "silence, then one stray word")
    if seen.speech_end and seen.frames - seen.speech_end >= seen.at_least(config.seam_ms):
        return Cut(seen.with_pause(seen.speech_end), "dead air")
    return None
