"""Traces drawn as text: # is a frame of speech, . of silence, and a letter is a repeatable id."""

from dataclasses import replace

from studio.postprocess.trace import Trace
from studio.postprocess.words import Word


def trace_of(shape, text="Hello.", ended=True, peak=None, frame_ms=80, terminal=True):
    ids = [100 + n if mark == "#" else ord(mark) - 46 for n, mark in enumerate(shape)]
    curve = ()
    if peak:
        curve = tuple(peak[1] if n == peak[0] else 1e-12 for n in range(len(shape)))
    silent = tuple(mark == "." for mark in shape)
    return Trace(text, frame_ms, tuple(ids), silent, ended, curve, terminal)


def worded(*pieces, **options):
    """A piece is a shape, or else a word with its shape and, unless it is spoken, its status."""
    shape, words = "", []
    for piece in pieces:
        if isinstance(piece, str):
            shape += piece
            continue
        text, own, *status = piece
        words.append(Word(text, 80 * len(shape), 80 * len(shape + own), *status))
        shape += own
    text = " ".join(word.text for word in words if word.is_asked_for)
    return replace(trace_of(shape, text, **options), words=tuple(words))
