"""The seam is the frame at which a retake leaves its parent."""

from __future__ import annotations

import math
from collections.abc import Sequence

from studio.audio import FRAME_MS
from studio.postprocess.words import Word
from studio.take import Frame

_MOST_PAUSE_FRAMES = 4  # the rest of a pause is left to the new take, since it may be dead air
# Where words run together, Whisper's boundary lies about this far into the second one.
_BOUNDARY_LAG_MS = 80


def kept_words(words: Sequence[Word], from_word: int) -> Sequence[Word]:
    """Return the words up to the last that comes before word `from_word` and can be heard.

    Missing words and added speech just before that word are thus left to the new take as well.
    """
    asked_for = [index for index, word in enumerate(words) if word.is_asked_for]
    heard = [index for index in asked_for[: from_word - 1] if words[index].status != "missing"]
    return words[: heard[-1] + 1] if heard else ()


def frames_before(words: Sequence[Word], from_word: int, frames: Sequence[Frame]) -> int:
    """Return how many frames a retake from this word keeps.

    They end where the word before does or, if a pause follows it, with that pause's quietest frame.
    """
    if not (kept := kept_words(words, from_word)):
        return 0
    end_ms = kept[-1].end_ms
    starts_ms = (word.start_ms for word in words[len(kept) :] if word.status != "missing")
    start_ms = next(starts_ms, None)
    if start_ms is not None and start_ms <= end_ms:
        nearest = math.ceil((end_ms - _BOUNDARY_LAG_MS) / FRAME_MS - 0.5)
        return min(max(nearest, 0), len(frames))
    earliest = min(max(math.ceil(end_ms / FRAME_MS), 1), len(frames))
    latest = min((start_ms or end_ms) // FRAME_MS, earliest + _MOST_PAUSE_FRAMES, len(frames))
    counts = range(earliest, max(earliest, latest) + 1)
    return min(counts, key=lambda count: frames[count - 1].level_dbfs)
