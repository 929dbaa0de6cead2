"""This is the one batch loop, and the interface of the sinks that it delivers to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice

from studio.core import Studio
from studio.pipeline.countdown import Countdown
from studio.pipeline.retries import Slot
from studio.take import Take, Update
from studio.text.language import code_for_whisper

BATCH_ROWS = 12  # of one job, which leaves room in the running batch for other callers


class Sink:
    """A sink receives the takes of a job. This one only leaves each take in its slot."""

    can_retry = True
    batch_rows: int | None = None  # by default, BATCH_ROWS

    def has(self, number: int) -> bool:
        """Say whether the part with this number is finished already."""
        return False

    def restore(self, slot: Slot) -> None:
        """Fill in the tries that an earlier run made at a slot."""

    def for_sample(self) -> Sink:
        """Return the sink for a designed voice's sample, which is no part of the speech."""
        return Sink()

    def on_update(self, slot: Slot, update: Update) -> None:
        """Take audio as it is generated."""

    def on_change(self, slot: Slot, new: Take | None) -> None:
        """Take a slot after a try, with that try's take, or after its word check."""

    def on_done(self, slot: Slot) -> None:
        """Take a slot that needs no more tries. A retried one may come after later ones."""


def run_batches(
    studio: Studio, slots: Iterable[Slot], sink: Sink, countdown: Countdown, check: bool = False
) -> None:
    """Speak slots for one model, in order, and with `check` have Whisper check their words.

    Retries join the next batch. Slots are taken only as they are needed, and dropped once they
    are done, so a long text is never all in memory.
    """
    waiting = iter(slots)
    rows = sink.batch_rows or BATCH_ROWS
    retries: list[Slot] = []
    while batch := [*retries, *islice(waiting, rows - len(retries))]:
        _speak(studio, [s for s in batch if s.needs_a_try(sink.can_retry)], sink, countdown)
        if check:
            _check_words(studio, [s for s in batch if s.transcript is None], sink, countdown)
        retries = [slot for slot in batch if slot.needs_a_try(sink.can_retry)]
        for slot in batch:
            if slot not in retries:
                countdown.finish(slot)
                sink.on_done(slot)


def _speak(studio: Studio, slots: Sequence[Slot], sink: Sink, countdown: Countdown) -> None:
    def on_update(update: Update) -> None:
        slot = slots[update.row]
        countdown.advance(slot, update.frames)
        sink.on_update(slot, update)
        if update.finished and update.take:
            slot.add_try(update.take)
            sink.on_change(slot, update.take)

    studio.generate([slot.next_try() for slot in slots], countdown.report, on_update)


def _check_words(studio: Studio, slots: Sequence[Slot], sink: Sink, countdown: Countdown) -> None:
    if not slots:
        return
    first = slots[0].request
    asked = first.model.config.language_of(first.request.language)
    language = code_for_whisper(asked, [slot.text for slot in slots])
    clips = [slot.take.heard() for slot in slots if slot.take]
    transcripts = studio.transcribe(clips, language, countdown.report)
    for slot, transcript in zip(slots, transcripts, strict=True):
        slot.add_transcript(transcript)
        sink.on_change(slot, None)
