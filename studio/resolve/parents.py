"""A retake is checked against its parent, whose words, voice and weights it must carry on."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import regex

from studio.audio import FRAME_MS
from studio.audio.reference import read_clip
from studio.engine.job import Prefix
from studio.errors import StudioError
from studio.postprocess.guards import find_guard
from studio.request import Clone, Voice, clip_digest, clones_in
from studio.resolve.requests import ChosenModel, ResolvedRequest
from studio.take import Take
from studio.text.names import folded
from studio.text.words import split_words

_OUTER_MARKS = regex.compile(r"\A[\p{P}\s]+|[\p{P}\s]+\Z")


def check_words(old_text: str, new_text: str, from_word: int) -> None:
    """Refuse a word that is not there, and a new text that differs before it.

    Letter case and the punctuation around a word may differ. A longer text may be taken up at the
    word after the old one's last.
    """
    old = split_words(old_text)
    new = split_words(new_text)
    if not 1 <= from_word <= len(old) + (len(new) > len(old)):
        raise StudioError(f"There is no word {from_word}; the take's words are 1 to {len(old)}.")
    for number, kept in enumerate(old[: from_word - 1], 1):
        if number > len(new) or _bare(new[number - 1]) != _bare(kept):
            found = f"has “{new[number - 1]}”" if number <= len(new) else "has ended"
            raise StudioError(
                f"Word {number} of the take is “{kept}”, where the new text, as spoken, {found}. "
                f"Give the whole text with the words before word {from_word} unchanged, "
                f"or retake from word {number}."
            )


def check_reference(voice: Voice | None) -> None:
    """Refuse a clone that neither holds its audio nor names the library's intact copy of it."""
    for clone in clones_in(voice):
        if not clone.audio:
            _check_copy(clone)


def _check_copy(clone: Clone) -> None:
    file = Path(clone.clip)
    try:
        is_intact = clip_digest(read_clip(file)) == file.stem
    except StudioError:
        is_intact = False
    if not is_intact:
        raise StudioError(
            f"The library's copy of the take's reference, {clone.clip_name}, is missing or has "
            "changed, so its voice cannot be carried on."
        )


def check_weights(take: Take, model: ChosenModel) -> list[str]:
    """Refuse other weights than those that made a take. Return a note if they are not known."""
    origin = take.origin
    if not origin.revision:
        if model.name != origin.model:
            raise StudioError(f"The take was made by {origin.model}, and not by {model.name}.")
        return [f"The parent does not say which weights of {origin.model} made it."]
    if (revision := model.files.revision()) != origin.revision:
        raise StudioError(
            f"The take was made by revision {origin.revision} of {origin.model}, and {model.name} "
            f"is revision {revision}; other weights cannot carry it on."
        )
    return []


def with_prefix(resolved: ResolvedRequest, prefix: Prefix) -> ResolvedRequest:
    """Return a request that carries on from a prefix, unless that leaves it no frame to sample."""
    request = resolved.request
    silent = [frame.silent for frame in prefix.frames]
    limit = request.max_frames
    if limit is not None and len(silent) >= limit:
        raise StudioError(
            f"The {len(silent):,} frames that would be kept reach the limit of {limit:,}; "
            "retake from an earlier word, or raise the limit."
        )
    guard = find_guard(request.text, silent, FRAME_MS, resolved.model.rules)
    if guard and request.postprocess != "off":
        raise StudioError(
            f"A guard would stop the retake at {guard.frames * FRAME_MS / 1000:.2f} s, within the "
            "frames that would be kept; retake from an earlier word."
        )
    return replace(resolved, prefix=prefix)


def _bare(word: str) -> str:
    return folded(_OUTER_MARKS.sub("", word))
