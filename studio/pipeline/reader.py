"""Speaks a reading's parts in batches, keeping each as it finishes and retrying what went wrong."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from studio.audio import FRAME_MS, SAMPLE_RATE
from studio.audio.levels import sounding_samples
from studio.errors import StudioError
from studio.library.reading import TRIES, Outcome, Part, Reading
from studio.pipeline.captions import save_captions
from studio.pipeline.joining import save_joined
from studio.pipeline.plan import plan
from studio.pipeline.script import Script
from studio.pipeline.time_left import PartsLeft
from studio.progress import Progress, ignore_progress
from studio.request import BATCH_ROWS, Clone, Request, new_seed
from studio.take import Take, Update
from studio.text.language import code_for_whisper
from studio.text.mismatch import mismatch
from studio.text.names import digest

if TYPE_CHECKING:
    from studio.core import Studio
    from studio.library.library import Library

_TOLERATED_MS = 150  # Whisper often adds or drops an "a" or a "to"


@dataclass
class _Job:
    part: Part
    request: Request
    tries: int  # made so far


class Reader:
    """To stop it, raise from `progress`. Whatever had finished is in the library."""

    def __init__(self, studio: Studio, library: Library) -> None:
        self._studio, self._library = studio, library

    def read(
        self,
        script: Script,
        progress: Progress = ignore_progress,
        on_start: Callable[[Reading], object] = lambda _: None,
    ) -> Reading:
        """Speaks only the parts that no reading of this seed has spoken."""
        planned, readings = plan(self._studio, script, progress), self._library.readings
        seed = script.seed if script.seed is not None else readings.unfinished_seed(planned.recipe)
        reading = readings.start(
            planned.reading(new_seed() if seed is None else seed), planned.recipe
        )
        on_start(reading)

        def jobs(parts: Sequence[Part], voices: dict[int, Clone]) -> list[_Job]:
            return [
                _Job(part, request_for(part, voices), part.outcome.tries if part.outcome else 0)
                for part in parts
            ]

        def request_for(part: Part, voices: dict[int, Clone]) -> Request:
            role = planned.roles[part.number].request
            if voice := voices.get(planned.sample_of.get(part.number, 0)):
                role = replace(role, voice=voice, mask_frames=0 if voice.transcript else None)
            return replace(role, text=part.text, terminal=part.phrases[-1].terminal)

        samples = jobs(reading.samples_of_voices, {})
        self._run(reading, samples, False, lambda *_: progress("Fixing the designed voice", None))
        voices = {job.part.number: self._voice_from(job.part) for job in samples}
        self._run(reading, jobs(reading.parts, voices), script.check, progress)
        return readings.open(reading.id)

    def redo(
        self, reading: Reading, numbers: Sequence[int], progress: Progress = ignore_progress
    ) -> Reading:
        """Speak these parts again, from new seeds. The takes that they had stay in the library."""
        jobs = []
        for number in dict.fromkeys(numbers):
            part, outcome = reading.spoken_part(number)
            request = self._library.takes.open(outcome.take).request
            next_round = -(-outcome.tries // TRIES) * TRIES
            jobs.append(_Job(replace(part, outcome=None), request, next_round))
        self._run(reading, jobs, reading.settings["check"], progress)
        return self._library.readings.open(reading.id)

    def save(
        self,
        reading: Reading,
        file: str | Path,
        loudness: float | None = None,
        progress: Progress = ignore_progress,
    ) -> None:
        """As audio, with each voice at `loudness` LUFS if given, or for .srt as captions."""
        if Path(file).suffix.lower() == ".srt":
            save_captions(reading, self._library.takes, Path(file))
        else:
            save_joined(reading, self._library.takes, Path(file), loudness, progress)

    def _run(self, reading: Reading, jobs: list[_Job], check: bool, progress: Progress) -> None:
        def unfinished(job: _Job) -> bool:
            outcome = job.part.outcome
            return not outcome or not outcome.settled or (check and outcome.heard is None)

        waiting = deque(filter(unfinished, jobs))
        clock = PartsLeft({job.part.number: job.part.text for job in waiting}, len(jobs), progress)
        while waiting:
            batch = [waiting.popleft()]
            while waiting and len(batch) < BATCH_ROWS and _runs_with(waiting[0], batch[0]):
                batch.append(waiting.popleft())
            due = [job for job in batch if not (job.part.outcome and job.part.outcome.settled)]
            self._speak(reading, due, clock)
            if check:
                self._check(reading, batch, clock)
            waiting.extendleft(reversed([*filter(unfinished, batch)]))
            clock.finish([job.part.number for job in batch if not unfinished(job)])

    def _speak(self, reading: Reading, jobs: list[_Job], clock: PartsLeft) -> None:
        def on_update(update: Update) -> None:
            job = jobs[update.row]
            clock.advance(job.part.number, update.frames * FRAME_MS)
            if update.finished and update.take:
                self._keep(reading, job, update.take)

        # A greedy take would come out the same again, so its retries are sampled.
        requests = [
            replace(
                job.request,
                seed=_seed(reading, job),
                greedy=job.request.greedy and not job.tries,
            )
            for job in jobs
        ]
        self._studio.speak_all(requests, clock.report, on_update)

    def _keep(self, reading: Reading, job: _Job, take: Take) -> None:
        job.tries += 1
        held, verdict = job.part.outcome, take.judgement
        if held and verdict.suspect and not self._library.takes.open(held.take).judgement.suspect:
            outcome = replace(held, tries=job.tries)  # a wrong word is the lesser fault
        else:
            first, last = sounding_samples(take.heard())
            doubt = f"Suspect: {verdict.doubt}." if verdict.suspect else None
            pace = verdict.evidence.pace(verdict.keep_frames)
            outcome = Outcome(0, job.tries, doubt, None, first, last, pace)
        job.part = self._library.readings.record(
            reading.id, replace(job.part, outcome=outcome), take
        )

    def _check(self, reading: Reading, jobs: list[_Job], clock: PartsLeft) -> None:
        unheard = [
            (j, j.part.outcome) for j in jobs if j.part.outcome and j.part.outcome.heard is None
        ]
        clips = [self._library.takes.open(outcome.take).heard() for _, outcome in unheard]
        config = self._studio.describe(jobs[0].request.model)[1]
        asked, texts = jobs[0].request.language, [job.part.text for job, _ in unheard]
        language = code_for_whisper(config.language_of(asked), texts)
        transcripts = self._studio.transcribe(clips, language, clock.report)
        for (job, outcome), heard in zip(unheard, transcripts, strict=True):
            difference = mismatch(job.part.text, heard, _TOLERATED_MS)
            doubt = outcome.doubt or (difference and f"By Whisper's transcript, it {difference}.")
            part = replace(job.part, outcome=replace(outcome, heard=heard, doubt=doubt))
            job.part = self._library.readings.record(reading.id, part)

    def _voice_from(self, sample: Part) -> Clone:
        outcome = sample.outcome
        assert outcome is not None
        if outcome.doubt and sample.samples < SAMPLE_RATE:
            raise StudioError(f"The designed voice failed {TRIES} times. {outcome.doubt}")
        file, text = self._library.takes.audio_file(outcome.take), sample.text
        return designed_clone(file, None if outcome.doubt else text, outcome.last_sample)


def designed_clone(file: Path, transcript: str | None, samples: int) -> Clone:
    """The voice of a take that was designed, which said its transcript."""
    return Clone(
        file,
        transcript,
        name="the designed voice",
        or_x_vector=True,
        stretch=(0.0, samples / SAMPLE_RATE),
        check_transcript=False,
        synthetic=True,
    )


def part_seed(seed: int, text: str, number: int, tries: int = 0) -> int:
    return int(digest(seed, text, number, tries)[:8], 16)


def _seed(reading: Reading, job: _Job) -> int:
    if not (job.tries or reading.parts[1:]):  # asking for captions must not change a short take
        return reading.seed
    return part_seed(reading.seed, job.part.text, job.part.number, job.tries)


def _runs_with(job: _Job, other: _Job) -> bool:
    one, two = job.request, other.request
    return (one.model, one.precision, one.language) == (two.model, two.precision, two.language)
