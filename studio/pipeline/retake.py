"""A retake keeps a take's frames before a word, and sends the rest through the batch loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from studio.core import Studio
from studio.engine.job import Prefix
from studio.errors import CheckpointError, StudioError
from studio.pipeline.batches import Sink, run_batches
from studio.pipeline.checking import check_takes, wants_check
from studio.pipeline.countdown import Countdown
from studio.pipeline.retries import Slot
from studio.pipeline.speaking import LiveSink
from studio.postprocess.word_faults import word_faults
from studio.postprocess.words import Word
from studio.progress import Progress, ignore_progress
from studio.request import DEFAULT_FRAME_LIMIT, new_seed
from studio.resolve.parents import check_reference, check_weights, check_words, with_prefix
from studio.resolve.requests import ResolvedRequest
from studio.resolve.seam import frames_before, kept_words
from studio.take import Parent, Take, Update

_SAMPLED = "The parent was greedy, and would only repeat itself, so the rest is sampled."
_REPEATS = "This is the parent's own seed and text, so it is likely to come out the same."


@dataclass(frozen=True)
class NewText:
    """A new text is the whole text of a retake, with the options that preprocess it."""

    text: str
    preprocess: bool = True
    pronunciations: tuple[tuple[str, str], ...] | None = None  # by default, the saved list


@dataclass(frozen=True, eq=False)
class RetakePlan:
    """A retake's plan holds its request, which has been checked and carries the kept frames."""

    request: ResolvedRequest
    keeps_a_fault: bool  # then every try would be suspect, so there is only one

    def speak(
        self,
        studio: Studio,
        check: bool | None,
        progress: Progress,
        on_update: Callable[[Update], None] | None = None,
    ) -> Slot:
        """Speak it, and return its slot. With `on_update` it is heard live, and never retried."""
        sink = LiveSink(lambda *_: None, on_update) if on_update else Sink()
        sink.can_retry = sink.can_retry and not self.keeps_a_fault
        slot = Slot(self.request, check=wants_check(check))
        run_batches(studio, [slot], sink, Countdown([slot.text], 1, "takes", progress))
        return slot


def retake(
    studio: Studio,
    parent: Take,
    from_word: int,
    *,
    parent_id: int | None = None,
    text: str | NewText | None = None,
    seed: int | None = None,
    check: bool | None = None,
    progress: Progress = ignore_progress,
    on_update: Callable[[Update], None] | None = None,
) -> Take:
    """Return a take that keeps `parent` up to word `from_word`, and speaks the rest anew.

    Words count from 1. `parent_id` is the parent's id in the library, which the retake records.
    `text` is the whole new text, and `seed` is by default a new one. `check` says whether the
    retake's words are checked. With `on_update` it is heard live, and so is never retried.
    """
    plan = plan_retake(studio, parent, from_word, parent_id, text, seed, progress)
    return plan.speak(studio, check, progress, on_update).result()


def plan_retake(
    studio: Studio,
    parent: Take,
    from_word: int,
    parent_id: int | None,
    text: str | NewText | None,
    seed: int | None,
    progress: Progress,
    **changes: Any,
) -> RetakePlan:
    """Check a retake against its parent, and choose the frames to keep. Nothing is spoken yet.

    `changes` are to the parent's request, such as another precision or frame limit.
    """
    old = parent.request
    changes = {"seed": new_seed() if seed is None else seed, **changes}
    if text is None:
        resolved = replace(
            _resolved(studio, parent, changes, progress), written=parent.origin.written
        )
    else:
        new_text = NewText(text) if isinstance(text, str) else text
        # The default limit grows with the text, whereas a lower one was the user's choice.
        limit = None if old.max_frames == DEFAULT_FRAME_LIMIT else old.max_frames
        changes = {**vars(new_text), "max_frames": limit, **changes}
        resolved = _resolved(studio, parent, changes, progress)
    check_words(old.text, resolved.request.text, from_word)

    words = _words_of(studio, parent, progress) if from_word > 1 else ()
    lineage = Parent(parent_id, int(from_word), frames_before(words, from_word, parent.frames))
    notes = [lineage.sentence()]
    if fault := word_faults(kept_words(words, from_word)):
        notes.append(f"The kept part has a fault, which needs an earlier word: {fault}.")
    is_same_text = resolved.request.text.strip() == old.text.strip()
    if is_same_text and seed == old.seed:
        notes.append(_REPEATS)
    elif old.greedy and (is_same_text or seed not in (None, old.seed)):
        notes.append(_SAMPLED)
        resolved = resolved.changed(greedy=False)
    resolved = replace(resolved, notes=(*notes, *resolved.notes))
    return RetakePlan(with_prefix(resolved, Prefix.of(parent, lineage)), fault is not None)


def speak_again(
    studio: Studio, take: Take, progress: Progress = ignore_progress, **changes: Any
) -> Take:
    """Generate a take once more from its own settings, but for any `changes` to its request.

    A retake's request alone would give another take, so it carries on from its own kept frames.
    """
    if (lineage := take.origin.parent) is None:
        return studio.speak(replace(take.request, **changes), progress)
    resolved = _resolved(studio, take, changes, progress)
    notes = (lineage.sentence(), *resolved.notes)
    resolved = replace(resolved, notes=notes, written=take.origin.written)
    return studio.generate([with_prefix(resolved, Prefix.of(take, lineage))], progress)[0]


def _resolved(
    studio: Studio, take: Take, changes: dict[str, Any], progress: Progress
) -> ResolvedRequest:
    check_reference(take.request.voice)
    try:
        (resolved,) = studio.resolve_all([replace(take.request, **changes)], progress)
    except CheckpointError as error:
        raise CheckpointError(f"The take needs its model, {take.origin.model}. {error}") from None
    return replace(resolved, notes=(*resolved.notes, *check_weights(take, resolved.model)))


def _words_of(studio: Studio, take: Take, progress: Progress) -> Sequence[Word]:
    if take.words is None:
        (take,) = check_takes(studio, [take], progress)
    if take.words is None:
        raise StudioError(f"A retake needs the times of its parent's words. {take.not_checked}")
    return take.words
