"""`say`, `script` and `retake` speak into the files that the command names."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from studio.audio import SAMPLE_RATE
from studio.audio.encoding import audio_format
from studio.audio.loudness import check_loudness
from studio.audio.speed import check_speed
from studio.cli.printing import onset_words, progress_line, tell
from studio.core import Studio
from studio.errors import StudioError
from studio.library.library import Library
from studio.library.reading import Reading
from studio.library.take_files import save_audio, save_trace, trace_bytes
from studio.library.takes import Takes
from studio.paths import replacing_or_explaining, require_writable
from studio.pipeline.captions import save_captions
from studio.pipeline.joining import takes_of
from studio.pipeline.plan import Plan, make_plan
from studio.pipeline.reader import Reader
from studio.pipeline.resuming import key_of_take
from studio.pipeline.script import Script
from studio.pipeline.speaking import speak_one
from studio.progress import Progress
from studio.take import Take

_SUSPECT = 3  # an exit status; 2 is for a command that is mistyped
Speak = Callable[[Progress], Take]


@dataclass(frozen=True)
class Outputs:
    """This class holds where the speech goes, at what level and speed, and whether it is kept."""

    audio: Path
    trace: Path | None
    captions: Path | None
    loudness: float | None
    keep: bool
    speed: float = 1

    def check(self, *inputs: Path | None) -> None:
        """Check the files before anything is spoken, so that a slip costs no file and no time."""
        audio_format(self.audio)
        check_loudness(self.loudness)
        check_speed(self.speed)
        written = [file for file in (self.audio, self.trace, self.captions) if file]
        for one, other in combinations([*written, *filter(None, inputs)], 2):
            if one in written and one.resolve() == other.resolve():
                raise StudioError(f"{other} is named twice; they must be different files.")
        for file in written:
            require_writable(file)

    def speak(self, studio: Studio, script: Script, redo: list[int]) -> None:
        """Write a script's speech, and exit with 3 if any of it is still suspect."""
        if redo and (script.seed is None or not self.keep):
            raise StudioError("--redo needs the --seed of a reading that was kept.")
        with progress_line() as progress:
            plan = make_plan(studio, replace(script, speed=self.speed), progress)
        needs_a_reading = script.cast or redo or self.captions or self.loudness is not None
        if plan.is_one_take and not needs_a_reading:
            self.speak_take(studio, partial(speak_one, studio, plan), key_of_take(plan))
        elif self._write_reading(studio, plan, redo):
            raise typer.Exit(_SUSPECT)

    def speak_take(self, studio: Studio, speak: Speak, key: str) -> None:
        """Write the take that `speak` gives, and exit with 3 if it is suspect.

        If the files cannot be written, the next command with this `key` gets the same take.
        """
        takes = Library().takes
        take, take_id = self._take(speak, takes, key)
        try:
            seconds = self._save(studio, take)
            if self.trace:
                save_trace(take, self.trace, self.speed)
        except StudioError:
            if take_id:
                with suppress(StudioError):  # the first failure is the one to report
                    takes.mark_unexported(take_id, key)
            raise
        origin = take.origin
        sped = f" at {self.speed:g}x" if self.speed != 1 else ""
        onset_ms = take.onset_ms and take.onset_ms / self.speed
        is_trimmed = take.request.postprocess == "trim"
        tell(
            f"Spoken as “{take.request.text}”" if origin.written else "",
            *origin.notes,
            origin.about,
            f"{self.audio}: {seconds:.2f} s{sped} by {origin.model}, seed {take.request.seed}, "
            f"{onset_words(onset_ms)}.",
            take.verdict.sentence(applied=is_trimmed) if take.verdict else "",
        )
        if take.verdict and take.verdict.suspect:
            raise typer.Exit(_SUSPECT)

    def _save(self, studio: Studio, take: Take) -> float:
        """Write a take's audio and any captions, and return how many seconds it lasts."""
        if self.loudness is None and self.captions is None:
            save_audio(take, self.audio, speed=self.speed)
            return len(take.heard()) / self.speed / SAMPLE_RATE
        with TemporaryDirectory() as folder:
            library = Library(folder)
            reader = Reader(studio, library)
            reading = reader.reading_of(take).at_speed(self.speed)
            reader.save(reading, self.audio, self.loudness)
            if self.captions:
                save_captions(reading, library.takes, self.captions)
        return reading.starts[-1] / SAMPLE_RATE

    def _take(self, speak: Speak, takes: Takes, key: str) -> tuple[Take, int | None]:
        """Return the take that an earlier run failed to write, or else speak and keep a new one."""
        with suppress(StudioError):  # a library that cannot be used must not stop the speech
            if self.keep and (take_id := takes.claim_unexported(key)):
                take = takes.open(take_id)
                tell(f"This is take {take_id} of the library, which could not be written before.")
                return take, take_id
        with progress_line() as progress:
            take = speak(progress)
        ids, words = takes.add_and_tell(take) if self.keep else ([], "")
        tell(words)
        return take, next(iter(ids), None)

    def _write_reading(self, studio: Studio, plan: Plan, redo: list[int]) -> bool:
        with ExitStack() as stack:
            library = Library(None if self.keep else stack.enter_context(TemporaryDirectory()))
            progress = stack.enter_context(progress_line())
            reader = Reader(studio, library)
            reading = reader.read_plan(plan, progress, partial(self._announce, library))
            if redo:
                reading = reader.redo(reading, redo, progress)
            reader.save(reading, self.audio, self.loudness, progress)
            if self.captions:
                save_captions(reading, library.takes, self.captions)
            if self.trace:
                with replacing_or_explaining(self.trace) as stream:
                    for part, _, take in takes_of(reading, library.takes):
                        stream.write(trace_bytes(take, reading.speed_of(part)))
            library.readings.set_awaits_export(reading.id, False)
        for number, flag in reading.flags.items():
            opening = reading.parts[number - 1].text[:60]
            tell(f"Part {number} at {reading.time_of(number)}, “{opening}”: {flag}")
        tell(f"{self.audio}: {reading.sentence()}")
        return any(part.outcome and part.outcome.doubt for part in reading.parts)

    def _announce(self, library: Library, reading: Reading) -> None:
        library.readings.set_awaits_export(reading.id, True)
        begun = (
            f"Seed {reading.seed}; {reading.spoken:,} of {len(reading.parts):,} parts are spoken."
        )
        kept = f"Kept in the library as reading {reading.id}; the same command carries it on."
        tell(*reading.notes, begun, kept if self.keep else "")
