"""This module finds all the words in a clip, whatever its text asked for.

Whisper tidies what it hears: it drops a repeated phrase, and speech after a finished sentence. So
each transcript is aligned, and the speech that it leaves over is transcribed again by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from studio.audio import Samples
from studio.audio.pieces import pieces
from studio.hearing.alignment import align, find_sound
from studio.hearing.spelling import Speller
from studio.hearing.tokens import Spelled, style_for, written
from studio.model.draft import Draft
from studio.model.whisper import STEP_MS, WINDOW_SECONDS, Whisper
from studio.model.whisper_decoding import STEP_SAMPLES, Prediction, Run, Window
from studio.progress import TRANSCRIBING, Progress

UNINTELLIGIBLE = "…"
_MOST_ROUNDS = 3
_MOST_FORCED_WORDS = 100
_RUSHED = 0.25  # no word is said in this share of its usual length
_DRAWN_OUT = 2  # a word may last this many times its usual length, and this much more
_DRAWN_OUT_MS = 500
_FIRST_DRAWN_OUT = 0.7
_LETTER_MS = 250  # the capitals of an acronym may be read one by one
# These are counted in steps.
_MARGIN = 3
_FIRST_WORD = 25
_PAUSE = 6
_LEAST_SOUND = 10
_WHISPERED = 10
_LONGEST_WINDOW = WINDOW_SECONDS * 1000 // STEP_MS


@dataclass(frozen=True, eq=False)
class Passage:
    """A passage is a stretch of the clip that Whisper reads as one window, with its transcript."""

    window: Window
    first_step: int
    tokens: list[int]

    def timed(
        self, text: Spelled, predictions: Sequence[Prediction], steps: np.ndarray
    ) -> list[np.ndarray]:
        """Share out steps of the clip around and among a text's words, as `align` orders them."""
        if not text.words:
            return [steps]
        attention = np.stack([one.attention for one in predictions[: len(text.tokens)]])
        shares = align(attention, text.spans, steps - self.first_step)
        return [share + self.first_step for share in shares]


@dataclass(frozen=True, eq=False)
class Heard:
    """This is a word of a passage's transcript, or speech in which Whisper found no words."""

    text: str
    steps: np.ndarray  # the voiced steps of the clip that it takes, and never none
    passage: Passage
    place: int  # how many of the transcript's tokens come before it
    log_probability: float = 0


@dataclass(frozen=True, eq=False)
class Forced:
    """This is what Whisper made of a word of the text, when forced to read it in some place."""

    steps: np.ndarray  # with any that are left over after it
    end: int  # the step after those that it attends to
    log_probability: float
    support: float  # how much more log-probability it has than it would have over silence


class Listening:
    """A listening reads one clip, and keeps only the windows that it last used on the device."""

    def __init__(
        self, whisper: Whisper, clip: Samples, language: str | None, progress: Progress, run: Run
    ) -> None:
        """With no `language`, it is detected once, in the first speech."""
        self.language = language
        self._whisper = whisper
        self._clip = clip
        self._progress = progress
        self._run = run
        self._style = ""
        self._share = 0.0
        self._audible = np.zeros(0, int)  # in the piece that is being read
        self._open = list[Window]()

    def words(self, asked: Sequence[str]) -> list[Heard]:
        """Return the clip's words in time order. The words `asked` for serve as the draft."""
        text = written(asked)
        draft = Draft(self._whisper.tokens(text), self._whisper.spelling)
        self._style = style_for(text, self.language)
        heard = list[Heard]()
        for piece in pieces(self._clip, WINDOW_SECONDS):
            self._share = piece.start / max(len(self._clip), 1)
            self._progress(TRANSCRIBING, self._share)
            steps = range(piece.start // STEP_SAMPLES, -(-piece.stop // STEP_SAMPLES))
            voiced, self._audible = find_sound(self._clip[piece], steps.start)
            if len(voiced) or (asked and len(self._audible)):
                self._put_aside()
                heard += self._words_in(steps, voiced, draft, _MOST_ROUNDS)
        return heard

    def force(self, asked: Sequence[str], heard: Sequence[Heard]) -> list[Forced] | None:
        """Read words of the text in place of those heard. Return None if they are too many."""
        steps = np.concatenate([word.steps for word in heard])
        around = _around(steps)
        if len(asked) > _MOST_FORCED_WORDS or len(around) > _LONGEST_WINDOW:
            return None
        passage = heard[0].passage
        if passage is not heard[-1].passage:
            self._put_aside()
            passage = Passage(self._window(around), around.start, [])
        elif passage.window not in self._open:
            self._put_aside()
            self._open.append(passage.window)
        text = Spelled.from_words(self._whisper, asked)
        before = passage.tokens[: heard[0].place]
        if len(before + text.tokens) > passage.window.most_tokens:
            return None
        predictions = passage.window.force(before + text.tokens)[len(before) :]
        unheard = self._silence.force(before + text.tokens)[len(before) :]
        shares = passage.timed(text, predictions, steps)
        shares[1] = np.concatenate(shares[:2])
        return [
            Forced(
                np.concatenate(shares[2 * number + 1 : 2 * number + 3]),
                int(shares[2 * number + 1].max(initial=-1)) + 1,
                _total(predictions, span),
                _total(predictions, span) - _total(unheard, span),
            )
            for number, span in enumerate(text.spans)
        ]

    def _words_in(
        self, steps: range, voiced: np.ndarray, draft: Draft, rounds: int
    ) -> Iterator[Heard]:
        from_the_start = copy(draft)
        window = self._window(steps)
        transcript = Spelled.of(self._whisper, window.transcribe(draft))
        passage = Passage(window, steps.start, transcript.tokens)
        predictions = window.force(transcript.tokens)
        shares = passage.timed(transcript, predictions, voiced)
        for span, share in zip(transcript.spans, shares[1::2], strict=True):
            if not len(share) and draft.has(transcript.tokens[span.start : span.stop]):
                voiced = self._with_whispered(voiced, passage, predictions[span.start])
        if len(voiced) > sum(map(len, shares)):
            shares = passage.timed(transcript, predictions, voiced)

        speller = Speller(window.language)
        usual_ms = np.array([speller.length_ms([word]) for word in transcript.words])
        doubted = _doubted(shares, transcript.words, usual_ms) if rounds > 1 else []
        if cut := _cut_after_the_opening(shares, doubted, voiced):
            # The opening gets no draft, which would only put the first word there again.
            parts = {
                range(steps.start, cut): Draft((), self._whisper.spelling),
                range(cut, steps.stop): from_the_start,
            }
            for part, own in parts.items():
                inside = voiced[(voiced >= part.start) & (voiced < part.stop)]
                yield from self._words_in(part, inside, own, rounds - 1)
            return
        if len(transcript.words) == 1 and 1 in doubted:
            doubted.remove(1)  # it has been heard by itself already
        places = [0, *(span.stop for span in transcript.spans)]
        for number, share in enumerate(shares):
            if number in doubted:
                yield from self._words_in(_around(share, steps), share, copy(draft), rounds - 1)
            elif number % 2 and len(share) * STEP_MS > _RUSHED * usual_ms[number // 2]:
                span = transcript.spans[number // 2]
                text = transcript.words[number // 2]
                yield Heard(text, share, passage, span.start, _total(predictions, span))
            elif len(share) >= _LEAST_SOUND:  # a word with less was guessed, or the text claims it
                yield Heard(UNINTELLIGIBLE, share, passage, places[number // 2])

    def _with_whispered(
        self, voiced: np.ndarray, passage: Passage, first: Prediction
    ) -> np.ndarray:
        """The VAD misses some breathy speech, so add any sound that a word points to."""
        peak = passage.first_step + int(first.attention.argmax())
        last = min(peak + _WHISPERED, passage.first_step + len(first.attention))
        near = np.arange(max(peak - _MARGIN, passage.first_step), last)
        return voiced if peak in voiced else np.union1d(voiced, near[np.isin(near, self._audible)])

    def _window(self, steps: range) -> Window:
        audio = self._clip[steps.start * STEP_SAMPLES : steps.stop * STEP_SAMPLES]
        window = Window(self._whisper, audio, self.language, self._reporting, self._style)
        self.language = window.language
        self._open.append(window)
        return window

    @cached_property
    def _silence(self) -> Window:
        silence = np.zeros(_MARGIN * STEP_SAMPLES, np.float32)
        return Window(self._whisper, silence, self.language, self._reporting, self._style)

    def _put_aside(self) -> None:
        while self._open:
            self._open.pop().put_aside()

    def _reporting(self, call: Callable[[], Any]) -> Any:
        self._progress(TRANSCRIBING, self._share)
        return self._run(call)


def _doubted(shares: list[np.ndarray], words: list[str], usual_ms: np.ndarray) -> list[int]:
    """List the shares that are left over, or too long for their word and so may hide others."""
    if not len(usual_ms):
        return []
    limits_ms = np.zeros(len(shares))
    limits_ms[1::2] = _DRAWN_OUT * usual_ms + _DRAWN_OUT_MS
    if words[0][-1:].isalnum():  # an echo can hide in a first word, which is seldom drawn out
        limits_ms[1] *= _FIRST_DRAWN_OUT
    limits_ms[1::2] += [_LETTER_MS * sum(map(str.isupper, word[1:])) for word in words]
    return [n for n, share in enumerate(shares) if len(share) * STEP_MS > limits_ms[n]]


def _total(predictions: Sequence[Prediction], span: range) -> float:
    return sum(predictions[token].log_probability for token in span)


def _around(steps: np.ndarray, within: range = range(2**31)) -> range:
    return range(max(steps[0] - _MARGIN, within.start), min(steps[-1] + 1 + _MARGIN, within.stop))


def _cut_after_the_opening(
    shares: list[np.ndarray], doubted: list[int], voiced: np.ndarray
) -> int | None:
    """Return a step that divides a doubtful opening from the rest, in the longest silence near it.

    The first word attends to the first speech, even if Whisper has skipped that.
    """
    opening = [shares[number] for number in doubted if number in (1, 2)]
    if not opening:
        return None
    stop = int(np.searchsorted(voiced, opening[-1][-1])) + 1
    if stop < len(voiced):
        near = voiced[stop - min(_FIRST_WORD, len(opening[-1])) : stop + 1]
    elif 1 in doubted and np.diff(shares[1]).max() > _PAUSE:
        near = shares[1]
    else:
        return None
    after = len(near) - 1 - int(np.diff(near)[::-1].argmax())
    return int(near[after - 1] + near[after] + 1) // 2
