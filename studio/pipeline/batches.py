"""This is the one batch loop, and the interface of the sinks that it delivers to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from studio.core import Studio
from studio.pipeline.checking import NOT_YET, check_takes
from studio.pipeline.countdown import Countdown
from studio.pipeline.retries import Slot
from studio.take import Take, Update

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

    def checks_later(self, slot: Slot) -> bool:
        """Say whether the sink will have this slot's take checked, since it cannot wait now."""
        return False

    def on_try(self, slot: Slot, take: Take) -> None:
        """Take a slot after a try, with that try's take."""

    def on_words(self, slot: Slot) -> None:
        """Take a slot whose standing take has been through the word check since its try."""

    def on_done(self, slot: Slot) -> None:
        """Take a slot that needs no more tries. A retried one may come after later ones."""


def run_batches(studio: Studio, slots: Iterable[Slot], sink: Sink, countdown: Countdown) -> None:
    """Speak slots for one model, in order, and check their words after each batch.

    Retries join the next batch. Slots are taken only as they are needed, and dropped once they
    are done, so a long text is never all in memory.
    """
    waiting = iter(slots)
    rows = sink.batch_rows or BATCH_ROWS
    retries: list[Slot] = []
    while batch := [*retries, *islice(waiting, rows - len(retries))]:
        _speak(studio, [s for s in batch if s.needs_a_try(sink.can_retry)], sink, countdown)
        _check(
            studio, [s for s in batch if s.unheard and not sink.checks_later(s)], sink, countdown
        )
        retries = [slot for slot in batch if slot.needs_a_try(sink.can_retry)]
        for slot in batch:
            if slot not in retries:
                countdown.finish(slot)
                sink.on_done(slot)


def _speak(studio: Studio, slots: Sequence[Slot], sink: Sink, countdown: Countdown) -> None:
    def on_update(update: Update) -> None:
        slot = slots[update.row]
        countdown.advance(slot, update.frames)
        if update.take and slot.checks_words:
            update = replace(update, take=replace(update.take, not_checked=NOT_YET))
        sink.on_update(slot, update)
        if slot.checks_words and not all(update.silent):  # no sooner, or the first sound would wait
            studio.prepare_hearing()
        if not (update.finished and update.take):
            return
        slot.unheard = update.take if slot.checks_words else None
        # A first try is handed over at once, so that a stop during the check does not lose it.
        # Whether a retry replaces it depends on the retry's words.
        if slot.take is None or slot.unheard is None:
            slot.add_try(update.take)
            sink.on_try(slot, update.take)

    studio.generate([slot.next_try() for slot in slots], countdown.report, on_update)


def _check(studio: Studio, slots: Sequence[Slot], sink: Sink, countdown: Countdown) -> None:
    if not slots:
        return
    unheard = [slot.unheard for slot in slots if slot.unheard]
    languages = {slot.language for slot in slots}
    language = None if len(languages) > 1 else languages.pop()
    checked = check_takes(studio, unheard, countdown.report, language)
    for slot, before, take in zip(slots, unheard, checked, strict=True):
        slot.unheard = None
        if before is slot.take:
            slot.stand(take)
            sink.on_words(slot)
        else:
            slot.add_try(take)
            sink.on_try(slot, take)
