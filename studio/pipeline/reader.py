"""The reader speaks a script into the library, so that it can be stopped, edited and redone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import NamedTuple

from studio.audio.levels import sounding_samples
from studio.core import Studio
from studio.errors import DamagedTakeError, StudioError
from studio.library.library import Library
from studio.library.reading import Checking, Outcome, Part, Reading
from studio.pipeline.batches import Sink, run_batches
from studio.pipeline.captions import save_captions
from studio.pipeline.checking import NOT_YET
from studio.pipeline.countdown import Countdown
from studio.pipeline.joining import save_joined
from studio.pipeline.plan import NO_WORDS, Plan, lay_out, make_plan
from studio.pipeline.resuming import has_voice_of, is_finished, reading_for
from studio.pipeline.retake import NewText, plan_retake
from studio.pipeline.retries import TRIES, Slot, start_of_round
from studio.pipeline.script import Script
from studio.pipeline.speaking import speak_plan
from studio.progress import Progress, ignore_progress
from studio.request import Request
from studio.take import Take
from studio.text.chunks import Phrase
from studio.text.layout import Layout

OnStart = Callable[[Reading], object]


class _Edit(NamedTuple):
    """An edit says where a part went when its words were changed."""

    number: int  # in the edited text
    is_deleted: bool  # then `number` is that of a neighbour


class _LibrarySink(Sink):
    """This sink keeps each try as soon as it is finished, and restores those of earlier runs."""

    def __init__(self, library: Library, reading: Reading, damaged: Sequence[Part] = ()) -> None:
        self._library = library
        self._reading = reading
        self._parts = {part.number: part for part in (*reading.samples_of_voices, *reading.parts)}
        self._outcomes = {number: part.outcome for number, part in self._parts.items()}
        self._damaged = {part.number for part in damaged}

    def has(self, number: int) -> bool:
        outcome = self._parts[number].outcome
        if outcome is None or number in self._damaged:
            return False
        checks_words = self._reading.settings["check"]
        lacks_words = checks_words and outcome.checking == "none"
        return is_finished(outcome, checks_words) and not lacks_words

    def for_sample(self) -> Sink:
        return self

    def restore(self, slot: Slot) -> None:
        if (outcome := self._outcomes[slot.number]) is None:
            return
        if slot.number in self._damaged:  # from the same seeds, so that no rejected take returns
            slot.tries = start_of_round(outcome.tries)
            return
        slot.tries = outcome.tries
        slot.take = self._library.takes.open(outcome.take)
        slot.doubt = outcome.doubt
        slot.is_final = is_finished(outcome, slot.checks_words)
        if slot.checks_words and slot.take.words is None:
            slot.unheard = slot.take

    def on_try(self, slot: Slot, take: Take) -> None:
        earlier = self._outcomes[slot.number]
        outcome = _outcome_of(slot, earlier.take if earlier and slot.take is not take else 0)
        readings = self._library.readings
        self._outcomes[slot.number] = readings.record(self._reading.id, slot.number, outcome, take)

    def on_words(self, slot: Slot) -> None:
        earlier = self._outcomes[slot.number]
        assert earlier is not None
        assert slot.take is not None
        self._outcomes[slot.number] = outcome = _outcome_of(slot, earlier.take)
        self._library.readings.record_words(self._reading.id, outcome, slot.take)


def _outcome_of(slot: Slot, take_id: int) -> Outcome:
    take = slot.take
    assert take is not None
    checking: Checking = "due" if take.not_checked == NOT_YET else "none"
    if take.words is not None:
        checking = "late" if slot.is_final else "done"
    pace = take.judgement.evidence.pace(take.judgement.keep_frames)
    sound = sounding_samples(take.heard())
    return Outcome(take_id, slot.tries, slot.doubt, take.not_checked, *sound, pace, checking)


class Reader:
    """A reader keeps each part as it is finished. To stop it, raise from `progress`."""

    def __init__(self, studio: Studio, library: Library) -> None:
        self._studio = studio
        self._library = library

    def read(
        self,
        script: Script,
        progress: Progress = ignore_progress,
        on_start: OnStart = lambda _: None,
    ) -> Reading:
        """Speak the parts of a script that no reading with its seed has spoken."""
        return self.read_plan(make_plan(self._studio, script, progress), progress, on_start)

    def read_plan(
        self, plan: Plan, progress: Progress, on_start: OnStart, after: Reading | None = None
    ) -> Reading:
        """Read a script that has been planned. With no seed, an edit of `after` has its seed."""
        if not plan.parts:
            raise StudioError(NO_WORDS)
        reading = self._library.readings.start(reading_for(plan, self._library, after))
        damaged = self._library.readings.damaged_parts(reading)
        notes = tuple(_damage_note(part) for part in damaged)
        on_start(replace(reading, notes=(*reading.notes, *notes)))
        sink = _LibrarySink(self._library, reading, damaged)
        speak_plan(self._studio, replace(plan, seed=reading.seed), sink, progress)
        reading = self._library.readings.open(reading.id)
        return replace(reading, notes=(*reading.notes, *notes))

    def redo(
        self, reading: Reading, numbers: Sequence[int], progress: Progress = ignore_progress
    ) -> Reading:
        """Speak these parts again, from new seeds. The takes that they had stay in the library."""
        reading = self._library.readings.open(reading.id)
        spoken = [reading.spoken_part(number) for number in dict.fromkeys(numbers)]
        requests = [self._request_of(reading, part) for part, _ in spoken]
        check = reading.settings["check"]
        slots = [
            Slot(request, part.number, tries=start_of_round(outcome.tries) + TRIES, check=check)
            for request, (part, outcome) in zip(
                self._studio.resolve_all(requests, progress), spoken, strict=True
            )
        ]
        countdown = Countdown([slot.text for slot in slots], len(slots), "parts", progress)
        sink = _LibrarySink(self._library, reading)
        run_batches(self._studio, slots, sink, countdown)
        return self._library.readings.open(reading.id)

    def redo_as_edited(
        self, reading: Reading, number: int, script: Script, progress: Progress, on_start: OnStart
    ) -> tuple[Reading, int]:
        """Redo a part or, if `script` has since changed its line, read that from the same seed.

        Return the reading, and the part's number in it.
        """
        if (edit := self._edit_of(reading, number, script)) is None:
            return self.redo(reading, [number], progress), number
        return self.read(replace(script, seed=reading.seed), progress, on_start), edit.number

    def retake(
        self,
        reading: Reading,
        number: int,
        from_word: int,
        script: Script | None = None,
        progress: Progress = ignore_progress,
        on_start: OnStart = lambda _: None,
    ) -> tuple[Reading, int]:
        """Replace a part's take with a retake from one of its words. The parent stays kept.

        If `script` has since changed the part's words, the retake speaks those, and the rest of
        the script is read from the same seed. Return the reading, and the part's number in it.
        """
        reading = self._library.readings.open(reading.id)
        part, outcome = reading.spoken_part(number)
        parent = self._library.takes.open(outcome.take)
        planning = partial(plan_retake, self._studio, parent, from_word, outcome.take)
        if script is None or (edit := self._edit_of(reading, number, script)) is None:
            check = script.check if script else reading.settings["check"]
            slot = planning(None, None, progress).speak(self._studio, check, progress)
            self._record_retake(reading, number, slot)
            return self._library.readings.open(reading.id), number

        plan = make_plan(self._studio, replace(script, seed=reading.seed), progress)
        if edit.is_deleted or (new := plan.parts[edit.number - 1]).name != part.name:
            raise StudioError(f"Part {number} is no longer in the text; read the text again.")
        if new.style != part.style or not has_voice_of(plan, reading, part):
            raise StudioError(
                f"The voice or the settings of part {number} have changed too, so its take "
                "cannot be carried on; read the text again."
            )
        text = NewText(new.text, preprocess=False)
        slot = planning(text, None, progress, terminal=new.terminal).speak(
            self._studio, script.check, progress
        )
        revised = self._library.readings.start(reading_for(plan, self._library, None))
        self._record_retake(revised, new.number, slot)
        return self.read_plan(plan, progress, on_start), new.number

    def _record_retake(self, reading: Reading, number: int, slot: Slot) -> None:
        earlier = reading.parts[number - 1].outcome
        tries = earlier.tries if earlier else 1
        if slot.doubt:  # the round is closed, or resuming would replace the retake with a new take
            tries = start_of_round(tries) + TRIES
        outcome = replace(_outcome_of(slot, 0), tries=tries)
        self._library.readings.record(reading.id, number, outcome, slot.result())

    def _edit_of(self, reading: Reading, number: int, script: Script) -> _Edit | None:
        model = self._studio.choose(script.options.model, script.voice_kind)
        edited = lay_out(script, model)
        before = [(part.role, part.speed, part.text) for part in reading.parts]
        lines = zip(edited.lines, edited.texts, strict=True)
        now = [(line.role, line.speed, text) for line, text in lines]
        is_an_edit = len(before) == len(now) or not set(before).isdisjoint(now)
        changes = SequenceMatcher(None, before, now, False).get_opcodes() if is_an_edit else []
        for change, start, end, new_start, new_end in changes:
            if start < number <= end and change != "equal":
                place = new_start + number - start
                return _Edit(max(min(place, new_end), 1), place > new_end)
        return None

    def reading_of(self, take: Take) -> Reading:
        """Keep a take as a reading of one part, which `save` can level and caption."""
        request = take.request
        written = take.origin.written or request.text
        part = Part(1, "", 1, "", (Phrase(written, request.text, request.terminal),), 0)
        settings = {"cast": {}, "check": take.words is not None}
        readings = self._library.readings
        closing_ms = Layout(split=False).closing_ms
        planned = Reading(0, request.seed, written, settings, (), closing_ms, (part,))
        reading = readings.start(planned)
        outcome = Outcome(0, 1, None, None, *sounding_samples(take.heard()), pace=1)
        readings.record(reading.id, 1, outcome, take)
        return readings.open(reading.id)

    def save(
        self,
        reading: Reading,
        file: str | Path,
        loudness: float | None = None,
        progress: Progress = ignore_progress,
    ) -> None:
        """Write the audio, with each voice at `loudness` LUFS if given, or for .srt captions.

        Both have the reading's speeds. For another, pass `reading.at_speed(speed)`.
        """
        if Path(file).suffix.lower() == ".srt":
            save_captions(reading, self._library.takes, Path(file))
        else:
            save_joined(reading, self._library.takes, Path(file), loudness, progress)

    def first_request(self, reading: Reading) -> Request | None:
        """Return a request with the voice and options of a reading, if any of it was spoken."""
        parts = reading.samples_of_voices or reading.parts
        # The retries of a greedy take are not greedy, so a first try says the most.
        spoken = [(part.outcome.tries, part.number) for part in parts if part.outcome]
        if not spoken:
            return None
        return self._request_of(reading, next(p for p in parts if p.number == min(spoken)[1]))

    def _request_of(self, reading: Reading, part: Part) -> Request:
        """If the part's own trace is lost, another part in its voice has the same settings."""
        for other in (part, *reading.parts):
            if other.outcome and other.role == part.role:
                with suppress(DamagedTakeError):
                    request = self._library.takes.request_of(other.outcome.take)
                    text = request.text if other is part else part.text
                    return replace(request, text=text, terminal=part.terminal, seed=reading.seed)
        raise DamagedTakeError(f"The files of part {part.number} are lost; read the text again.")


def _damage_note(part: Part) -> str:
    name = f"part {part.number}" if part.number > 0 else "the designed voice's sample"
    return f"The files of {name} were damaged or missing, so it is spoken again."
