"""This module compares the words that were heard with the text, and gives each its status.

Whisper makes slips of its own, so a difference alone is no fault. Wherever the two differ, the
text's words are forced in that place, and they stand if the audio makes them likelier.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from studio.audio import SAMPLE_RATE, Samples
from studio.errors import StudioError
from studio.hearing.additions import Neighbour, added_status
from studio.hearing.listening import UNINTELLIGIBLE, Forced, Heard, Listening
from studio.hearing.matching import closest_end, matches
from studio.hearing.spelling import Speller, has_digits
from studio.model.whisper import STEP_MS, Whisper
from studio.model.whisper_decoding import Run
from studio.postprocess.words import Status, Word
from studio.progress import Progress
from studio.text.words import split_words

_NO_STEPS = np.zeros(0, int)
_LIKELY = -4.5  # a word with this log-probability needs no more support
_LEAST_SUPPORT = -1.0  # the audio must not make a word less likely than silence does, by this much
_OWN_SUPPORT = -2.0  # or by this much, if it supports the run of words as a whole
_OWN_SUPPORT_IN_A_NUMBER = -4.0  # speech that calls for digits counts against words
_LENGTH_SLACK_MS = 300  # two ways of writing the same speech differ by about this much
_FASTEST = 0.55  # no words are said in less than this share of their time at the clip's pace
_SLOWEST = 1.6
_PRIOR_MS = 1000  # a clip's pace is averaged with this much speech at the usual pace
_PAUSE_STEPS = 5
_MOST_UNEXPLAINED_STEPS = 40  # that a word of the text may leave over in its place
_DECAY_STEPS = 2  # a word's last sound fades for this long under the level of speech


@dataclass(eq=False)
class _Placed:
    text: str
    steps: np.ndarray
    status: Status = "spoken"


def hear(
    whisper: Whisper, clip: Samples, text: str, language: str | None, progress: Progress, run: Run
) -> tuple[Word, ...]:
    """Return a clip's timed words. If the text has no words, they are the transcript's."""
    if not whisper.languages and language not in (None, "en"):
        raise StudioError("The chosen Whisper model knows only English.")
    asked = split_words(text)
    listening = Listening(whisper, clip, language, progress, run)
    heard = listening.words(asked)
    if asked:
        placed = _Comparison(listening, asked, heard).placed()
    else:
        placed = [_Placed(word.text, word.steps) for word in heard if word.text != UNINTELLIGIBLE]
    return tuple(_timed(placed, len(clip) * 1000 // SAMPLE_RATE))


class _Comparison:
    """A comparison settles each stretch in which a transcript departs from its text."""

    def __init__(self, listening: Listening, asked: list[str], heard: list[Heard]) -> None:
        self._listening = listening
        self._speller = speller = Speller(listening.language or "en")
        self._asked = asked
        self._heard = heard
        lengths = [speller.length_ms([word]) for word in asked]
        keys = [speller.key([word]) for word in asked]
        self._pairs = matches(keys, [speller.key([word.text]) for word in heard], lengths)
        voiced_ms = _voiced_ms([heard[place] for _, place in self._pairs])
        usual_ms = sum(lengths[number] for number, _ in self._pairs)
        self._pace = (voiced_ms + _PRIOR_MS) / (usual_ms + _PRIOR_MS)
        self._matched = {n: _Placed(asked[n], heard[place].steps) for n, place in self._pairs}

    def placed(self) -> list[_Placed]:
        placed = list[_Placed]()
        ends = [(-1, -1), *self._pairs, (len(self._asked), len(self._heard))]
        for (asked_before, heard_before), (asked_after, heard_after) in pairwise(ends):
            numbers = range(asked_before + 1, asked_after)
            if heard := self._heard[heard_before + 1 : heard_after]:
                placed += self._replaced(numbers, heard) if numbers else self._added(numbers, heard)
            elif numbers:
                placed += self._dropped(numbers, heard_after)
            if asked_after in self._matched:
                placed.append(self._matched[asked_after])
        return placed

    def _replaced(self, numbers: range, heard: list[Heard]) -> list[_Placed]:
        """Settle words in whose place others were heard, which may be more or fewer."""
        asked = self._texts(numbers)
        said = [word.text for word in heard]
        surplus_ms = self._speller.length_ms(said) - self._speller.length_ms(asked)
        voiced_ms = _voiced_ms(heard)
        paced_ms = self._paced_ms(asked)
        is_too_long = surplus_ms > _LENGTH_SLACK_MS and voiced_ms > _SLOWEST * paced_ms
        is_too_short = surplus_ms < -_LENGTH_SLACK_MS and voiced_ms < _FASTEST * paced_ms
        whole = [] if is_too_long or is_too_short else self._judged(asked, heard)
        if whole and all(word.status == "spoken" for word in whole):
            return whole
        if surplus_ms > _LENGTH_SLACK_MS and len(heard) > 1:
            own = self._own_words(asked, heard)
            return [
                *self._added(numbers[:0], heard[: own.start]),
                *self._judged(asked, heard[own]),
                *self._added(numbers[len(numbers) :], heard[own.stop :]),
            ]
        if surplus_ms < -_LENGTH_SLACK_MS and len(asked) > 1:
            own = closest_end(asked, said, self._speller)
            judged = self._judged(asked[own], heard)
            return [*_missing(asked[: own.start]), *judged, *_missing(asked[own.stop :])]
        return whole or self._judged(asked, heard)

    def _own_words(self, asked: list[str], heard: list[Heard]) -> slice:
        """Find which of too many heard words stand for the text's."""
        said = [word.text for word in heard]
        own = closest_end(said, asked, self._speller)
        if own.start and self._speller.are_alike(asked, said[own]):
            return own
        # What follows may be cut, and a number's spelling misleads, so the alignment has a say.
        forced = self._listening.force(asked, heard)
        if not forced or not all(_supported(forced, has_digits(said))):
            return own
        end = max(word.end for word in forced)
        covered = sum(np.median(word.steps) < end for word in heard)
        opening = slice(0, max(covered, 1 if own.start else own.stop))
        return opening if self._fits(asked, heard[opening]) else own

    def _judged(self, asked: list[str], heard: list[Heard]) -> list[_Placed]:
        """Put the text's words in the time of those heard, each as spoken or as wrong."""
        said = [word.text for word in heard]
        is_the_same = self._speller.key(asked) == self._speller.key(said)
        if is_the_same and len(asked) == 1:
            return [_Placed(asked[0], _steps_of(heard))]
        forced = self._listening.force(asked, heard)
        supported = _supported(forced, has_digits(said)) if forced else [False] * len(asked)
        if is_the_same or (forced and not all(supported) and self._is_one_number(asked, said)):
            supported = [True] * len(asked)
        if not is_the_same and not self._fits(asked, heard):
            supported = [False] * len(asked)
        for number, word in enumerate(forced or ()):
            if not is_the_same and (word.steps >= word.end).sum() > _MOST_UNEXPLAINED_STEPS:
                supported[number] = False
        shares = self._shares(asked, forced if all(supported) else None, _steps_of(heard))
        return [
            _Placed(word, steps, "spoken" if is_supported else "wrong")
            for word, steps, is_supported in zip(asked, shares, supported, strict=True)
        ]

    def _dropped(self, numbers: range, place: int) -> list[_Placed]:
        """Settle words that the transcript lacks, whose sound their neighbours may have taken."""
        wider = range(max(numbers.start - 1, 0), min(numbers.stop + 1, len(self._asked)))
        heard = self._heard[max(place - 1, 0) : place + 1]
        asked = self._texts(wider)
        has_time = _voiced_ms(heard) >= _FASTEST * self._paced_ms(asked)
        forced = self._listening.force(asked, heard) if heard and has_time else None
        own = slice(numbers.start - wider.start, numbers.stop - wider.start)
        if not forced or not all(_supported(forced[own])) or not len(forced[-1].steps):
            return _missing(self._texts(numbers))
        neighbours = [self._matched[number] for number in wider if number not in numbers]
        shares = self._shares(asked, forced, np.concatenate([word.steps for word in neighbours]))
        for number, steps in zip(wider, shares, strict=True):
            if number not in numbers:
                self._matched[number].steps = steps
        return list(map(_Placed, asked[own], shares[own]))

    def _added(self, at: range, heard: list[Heard]) -> list[_Placed]:
        """Settle speech that lies before the word `at.start`. If it is no fault, words keep it."""
        if not heard:
            return []
        steps = _steps_of(heard)
        before, after = (self._matched.get(number) for number in (at.start - 1, at.start))
        if before and not (len(before.steps) and steps[0] - before.steps[-1] <= _PAUSE_STEPS):
            before = None
        if after and not (len(after.steps) and after.steps[0] - steps[-1] <= _PAUSE_STEPS):
            after = None
        touching = [
            Neighbour(word.text, self._paced_ms([word.text]) - len(word.steps) * STEP_MS)
            for word in (before, after)
            if word
        ]
        if status := added_status(heard, touching, self._asked, at.start, self._speller):
            return [_Placed(word.text, word.steps, status) for word in heard]
        if owner := before or after:
            owner.steps = np.union1d(owner.steps, steps)
        return []

    def _shares(
        self, asked: list[str], forced: list[Forced] | None, steps: np.ndarray
    ) -> list[np.ndarray]:
        """Share steps out by the forced alignment or, failing that, by the words' usual lengths."""
        if forced and all(len(word.steps) for word in forced):
            starts = np.searchsorted(steps, [word.steps[0] for word in forced[1:]])
            return np.split(steps, starts)
        ends = np.cumsum([self._speller.length_ms([word]) + STEP_MS for word in asked])
        return np.split(steps, np.round(ends[:-1] / ends[-1] * len(steps)).astype(int))

    def _fits(self, asked: list[str], heard: list[Heard]) -> bool:
        """Say whether the words could take the time of those heard, however they were read."""
        paced_ms = self._paced_ms(asked)
        is_drawn_out = not heard[1:] and self._speller.are_alike(asked, [heard[0].text])
        most_ms = np.inf if is_drawn_out else 2 * _SLOWEST * paced_ms + _LENGTH_SLACK_MS
        return _FASTEST / 2 * paced_ms <= _voiced_ms(heard) <= most_ms

    def _is_one_number(self, asked: list[str], said: list[str]) -> bool:
        return has_digits(asked + said) and self._speller.read_alike(asked, said)

    def _texts(self, numbers: range) -> list[str]:
        return self._asked[numbers.start : numbers.stop]

    def _paced_ms(self, words: Sequence[str]) -> float:
        return self._pace * self._speller.length_ms(words)


def _supported(forced: list[Forced], heard_as_digits: bool = False) -> list[bool]:
    least = _LEAST_SUPPORT
    if sum(word.support for word in forced) > least:
        least = _OWN_SUPPORT_IN_A_NUMBER if heard_as_digits else _OWN_SUPPORT
    return [word.log_probability > _LIKELY or word.support > least for word in forced]


def _missing(asked: list[str]) -> list[_Placed]:
    return [_Placed(word, _NO_STEPS, "missing") for word in asked]


def _steps_of(heard: list[Heard]) -> np.ndarray:
    return np.concatenate([word.steps for word in heard])


def _voiced_ms(heard: list[Heard]) -> int:
    return sum(len(word.steps) for word in heard) * STEP_MS


def _timed(placed: list[_Placed], clip_ms: int) -> Iterator[Word]:
    starts = [int(word.steps[0]) * STEP_MS for word in placed if len(word.steps)]
    limits = iter([*starts[1:], clip_ms])
    end = 0
    for word in placed:
        start = end
        if len(word.steps):
            start = max(int(word.steps[0]) * STEP_MS, end)
            end = max(min(int(word.steps[-1] + 1 + _DECAY_STEPS) * STEP_MS, next(limits)), start)
        yield Word(word.text, start, end, word.status)
