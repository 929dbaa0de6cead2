"""This module finds all the words in a clip, whatever its text asked for.

Whisper tidies what it hears: it drops a repeated phrase, and speech after a finished sentence. So
each transcript is aligned, and the speech that it leaves over is transcribed again by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import regex

from studio.audio import Samples
from studio.audio.pieces import pieces
from studio.hearing.alignment import STEP_SAMPLES, align, voiced_steps
from studio.model.draft import Draft
from studio.model.whisper import STEP_MS, WINDOW_SECONDS, Prediction, Whisper, Window
from studio.text.language import UNSPACED
from studio.text.words import word_spans

UNINTELLIGIBLE = "…"
_LEAST_VOICED_MS = 300  # less than this is not listened to again
_MOST_ROUNDS = 3
_MARGIN_STEPS = 2
_NO_SPACE_BEFORE = regex.compile(rf"\W*{UNSPACED}")


@dataclass(frozen=True, eq=False)
class Passage:
    """A passage is a stretch of the clip that Whisper reads as one window."""

    window: Window
    first_step: int
    voiced: np.ndarray  # counted from `first_step`

    def force(self, words: Sequence[str]) -> list[list[Prediction]]:
        """Return the predictions for each word's tokens, and last for the end of the text."""
        groups = token_groups(self.window.whisper, words)
        predictions = iter(self.window.force([token for group in groups for token in group]))
        return [[next(predictions) for _ in group] for group in groups] + [list(predictions)]

    def timed(self, groups: Sequence[Sequence[Prediction]]) -> list[np.ndarray]:
        """Return the clip's steps around and in each word, as `align` orders them."""
        if not any(groups):
            return [self.voiced + self.first_step]
        scores = np.stack([prediction.scores for group in groups for prediction in group])
        shares = align(scores, list(map(len, groups)), self.voiced)
        return [steps + self.first_step for steps in shares]


@dataclass(frozen=True, eq=False)
class Heard:
    """This is a word of a transcript."""

    text: str
    steps: np.ndarray  # the voiced steps of the clip that it takes, which may be none
    passage: Passage


def token_groups(whisper: Whisper, words: Sequence[str]) -> list[list[int]]:
    """Tokenize each word as it stands in a transcript."""
    return [whisper.tokens(w if _NO_SPACE_BEFORE.match(w) else f" {w}") for w in words]


def listen(
    whisper: Whisper,
    clip: Samples,
    asked: Sequence[str],
    language: str | None,
    report: Callable[[float], None],
) -> list[Heard]:
    """Return a clip's words in time order. The words `asked` for serve as the draft."""
    tokens = [token for group in token_groups(whisper, asked) for token in group]
    draft = Draft(tokens, whisper.spelling)
    heard = list[Heard]()
    for piece in pieces(clip, WINDOW_SECONDS):
        pause = partial(report, piece.start / len(clip))
        pause()
        if len(voiced := voiced_steps(clip[piece])):
            for passage in {word.passage for word in heard}:
                passage.window.put_aside()
            window = whisper.encode(clip[piece], language, pause)
            passage = Passage(window, piece.start // STEP_SAMPLES, voiced)
            heard += _words_of(passage, clip, draft, pause, _MOST_ROUNDS)
    return heard


def _words_of(
    passage: Passage, clip: Samples, draft: Draft, pause: Callable[[], None], rounds: int
) -> Iterator[Heard]:
    window = passage.window
    tokens = window.transcribe(draft)
    words, groups = _grouped(window.whisper, tokens, window.force(tokens))
    for number, steps in enumerate(passage.timed(groups)):
        if number % 2:
            yield Heard(words[number // 2], steps, passage)
        elif len(steps) * STEP_MS >= _LEAST_VOICED_MS and words and rounds > 1:
            first = max(steps[0] - _MARGIN_STEPS, 0)
            stretch = clip[first * STEP_SAMPLES : (steps[-1] + 1 + _MARGIN_STEPS) * STEP_SAMPLES]
            again = Passage(window.whisper.encode(stretch, None, pause), first, steps - first)
            yield from _words_of(again, clip, draft, pause, rounds - 1)


def _grouped(
    whisper: Whisper, tokens: list[int], predictions: list[Prediction]
) -> tuple[list[str], list[list[Prediction]]]:
    """Split a transcript into words. A token that spans two words is given to both."""
    text = ""
    spans = list[tuple[int, int]]()
    for stop in range(1, len(tokens) + 1):
        piece = whisper.text(tokens[len(spans) : stop])
        if not piece.endswith("\ufffd") or stop == len(tokens):
            spans += [(len(text), len(text + piece))] * (stop - len(spans))
            text += piece
    words = word_spans(text)
    groups = [
        [p for p, (a, b) in zip(predictions, spans, strict=False) if a < stop and b > start]
        for start, stop in words
    ]
    return [text[start:stop].replace("\ufffd", "") for start, stop in words], groups
