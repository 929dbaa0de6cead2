"""A showcase's voices read its lines here. Only what is missing or outdated is spoken."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from studio.core import Studio
from studio.errors import FaultError, StudioError
from studio.library.library import Library
from studio.library.showcase import Exhibit, Showcase, voices_on_offer
from studio.pipeline.checking import check_takes, wants_check
from studio.pipeline.speaking import TakeSink, speak_takes
from studio.progress import Progress, ignore_progress
from studio.request import Options, Request, Voice
from studio.resolve.requests import ChosenModel, resolve_voice
from studio.take import Take
from studio.text.names import folded

MOST_READINGS = 100


@dataclass(frozen=True)
class _Wanted:
    exhibit: Exhibit
    line: str
    voice: Voice
    again_for: str = ""  # what is wrong with the reading that it has, if it has one


class ShowcaseReader:
    """This reader changes a draft in place as each take is kept, so a stop loses none of them."""

    def __init__(
        self,
        studio: Studio,
        library: Library,
        progress: Progress = ignore_progress,
        check: bool | None = None,
    ) -> None:
        self._studio = studio
        self._library = library
        self._progress = progress
        self._check = wants_check(check)

    def read(self, showcase: Showcase, lines: Sequence[str], language: str = "auto") -> str:
        """Have each voice read these lines, and return a sentence on what had to be spoken."""
        exhibits = list(showcase.exhibits)
        distinct = list(dict.fromkeys(lines))
        if not exhibits or not lines:
            raise StudioError("The showcase needs a saved voice and a line.")
        if (count := len(exhibits) * len(distinct)) > MOST_READINGS:
            raise StudioError(
                f"A showcase holds up to {MOST_READINGS} readings, voices times lines, "
                f"and this one would have {count:,}."
            )
        offered = voices_on_offer(self._library.voices.all())
        cast = [offered.get(folded(e.name)) or self._as_shown(e) for e in exhibits]
        model = self._studio.choose(self._studio.model_for("clone"))
        spoken = _as_spoken(lines, cast[0][1], language, model)
        # Nothing has changed up to here, so a line that is refused costs no reading.
        showcase.lines = distinct
        showcase.language = language
        wanted = []
        for exhibit, (now, voice) in zip(exhibits, cast, strict=True):
            if now.voice_id != exhibit.voice_id:
                reason = f"{now.name} is another voice now"
                wanted += [_Wanted(exhibit, line, voice, reason) for line in distinct]
                exhibit.takes = {}
                exhibit.description = now.description
                exhibit.voice_id = now.voice_id
            else:
                wanted += self._outdated(exhibit, voice, spoken, model)
        self._speak(wanted, language)
        for exhibit in exhibits:
            exhibit.takes = {line: take for line, take in exhibit.takes.items() if line in spoken}
        return _summary(wanted, count)

    def redo(self, showcase: Showcase, name: str, line: str) -> None:
        """Speak one reading again from a new seed, in the voice that read the other lines."""
        exhibit = showcase.exhibit(name)
        if exhibit is None or line not in showcase.lines:
            raise StudioError("That reading is no longer in the showcase.")
        now = voices_on_offer(self._library.voices.all()).get(folded(exhibit.name))
        _, voice = now if now and now[0].voice_id == exhibit.voice_id else self._as_shown(exhibit)
        self._speak([_Wanted(exhibit, line, voice)], showcase.language)

    def _as_shown(self, exhibit: Exhibit) -> tuple[Exhibit, Voice]:
        """A take keeps the audio that it was cloned from, even when its voice has gone."""
        for take_id in exhibit.takes.values():
            with suppress(StudioError):
                if voice := self._library.takes.request_of(take_id).voice:
                    return exhibit, voice
        raise StudioError(f"{exhibit.name} has been deleted, so take it out of the showcase.")

    def _outdated(
        self, exhibit: Exhibit, voice: Voice, spoken: dict[str, Request], model: ChosenModel
    ) -> Iterator[_Wanted]:
        approved = self._library.showcases.approved_takes()
        standing: dict[str, Take] = {}
        for line, request in spoken.items():
            if (take := self._opened(exhibit.takes.get(line))) is None:
                yield _Wanted(exhibit, line, voice)
            elif change := _change(take, request, model):
                yield _Wanted(exhibit, line, voice, change)
            elif exhibit.takes[line] not in approved:
                standing[line] = take
        unheard = {line: take for line, take in standing.items() if take.words is None}
        if self._check and unheard:
            checked = check_takes(self._studio, list(unheard.values()), self._progress)
            for line, take in zip(unheard, checked, strict=True):
                self._library.showcases.record_words(exhibit.takes[line], take)
                standing[line] = take
        for line, take in standing.items():
            if take.judgement.suspect:
                yield _Wanted(exhibit, line, voice, "the last take was suspect")

    def _opened(self, take_id: int | None) -> Take | None:
        with suppress(StudioError):  # It was deleted, or its files are damaged.
            return self._library.takes.open(take_id) if take_id else None
        return None

    def _speak(self, wanted: Sequence[_Wanted], language: str) -> None:
        def keep(index: int, take: Take) -> None:
            (take_id,) = self._library.takes.add(take)
            wanted[index].exhibit.takes[wanted[index].line] = take_id

        model = self._studio.model_for("clone")
        requests = [Request(one.line, one.voice, language, model) for one in wanted]
        speak_takes(self._studio, requests, self._progress, TakeSink(keep), self._check)


def _as_spoken(
    lines: Sequence[str], voice: Voice, language: str, model: ChosenModel
) -> dict[str, Request]:
    """Return what the model would be asked for each line, and refuse a bad one by its number."""
    reader = resolve_voice(voice, Options(language), model)
    spoken = {}
    for number, line in enumerate(lines, 1):
        with naming(f"Line {number}", line):
            Request(line)  # This refuses a line with no words, in the terms that were typed.
            spoken[line] = reader.read(line).request
    return spoken


@contextmanager
def naming(name: str, line: str) -> Iterator[None]:
    """Say which line an error is about."""
    try:
        yield
    except FaultError:
        raise
    except StudioError as error:
        opening = line[:40] + ("…" if line[40:] else "")
        raise StudioError(f"{name}, “{opening}”, cannot be spoken. {error}") from None


def _change(take: Take, request: Request, model: ChosenModel) -> str:
    if take.origin.model != model.name:
        return "the model has changed"
    if take.request.language != request.language:
        return "the language has changed"
    return "a pronunciation has changed" if take.request.text != request.text else ""


def _summary(wanted: Sequence[_Wanted], count: int) -> str:
    if not wanted:
        return "Every reading is up to date. Redo gives a new take of one."
    again = [one.again_for for one in wanted if one.again_for]
    why = f", {len(again)} of them again because {' or '.join(dict.fromkeys(again))}"
    return (
        f"Spoke {len(wanted)} of {count} reading{'s' if count > 1 else ''}{why if again else ''}."
    )
