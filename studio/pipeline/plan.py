"""From a script to its parts, with everything checked before any is spoken."""

from __future__ import annotations

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from studio.errors import StudioError
from studio.library.reading import Part, Reading
from studio.model.catalog import ModelFiles
from studio.model.config import ModelConfig
from studio.pipeline.script import Line, Script
from studio.progress import Progress
from studio.request import Clone, Design, Request
from studio.resolve.requests import check_readable, preprocessor_for
from studio.text.checks import MAX_TEXT_CHARACTERS
from studio.text.chunks import ChunkSize, Phrase, chunks_of, spoken_text
from studio.text.layout import Layout
from studio.text.length import expected_length
from studio.text.names import digest
from studio.text.preprocess import Passage, Preprocessor

if TYPE_CHECKING:
    from studio.core import Studio

MAX_PARTS = 10_000
NO_WORDS = "The text has no words to speak."
_MOST_MARKED_HOURS = 2
_SAMPLE_MS = 4_000, 10_000.0  # how much of a designed voice is cloned


@dataclass(frozen=True)
class Role:
    """A voice with its settings, ready to be given any text."""

    request: Request
    files: ModelFiles
    identity: str  # a digest of all that shapes its sound
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    script: Script
    parts: tuple[Part, ...]  # their keys do not hold the seed yet
    roles: dict[int, Role]  # by the part's number
    sample_of: dict[int, int]  # for a designed voice's part, the number of its sample
    notes: tuple[str, ...]
    closing_ms: int

    @cached_property
    def recipe(self) -> str:
        return digest(self.parts, self.closing_ms, self.script.source, self.script.check)

    def reading(self, seed: int) -> Reading:
        script, first = self.script, self.script.lines[0].request
        settings = {name: getattr(first, name) for name in ("language", "model", "preprocess")}
        settings |= {"cast": dict(script.cast), "split": script.split, "check": script.check}
        parts = [replace(part, key=digest(part.key, seed)) for part in self.parts]
        return Reading(
            0,
            seed,
            script.source,
            settings,
            self.notes,
            self.closing_ms,
            tuple(part for part in parts if part.number > 0),
            tuple(part for part in parts if part.number < 0),
        )


def is_one_take(studio: Studio, script: Script) -> bool:
    """Whether it needs no splitting, pause or check, and so is spoken as any request is."""
    if script.lines[1:] or script.check:
        return False
    if script.split and len(script.source) > MAX_TEXT_CHARACTERS:
        return False
    layout = _Planner(studio, script).lay_out()
    return len(layout.chunks) <= 1 and not layout.marks_ms


def lay_out(studio: Studio, script: Script) -> tuple[Layout, list[str]]:
    """One voice's text in chunks that its model can read, and notes on it."""
    planner, request = _Planner(studio, script), script.lines[0].request
    layout = planner.lay_out()
    texts = [spoken_text(chunk) for chunk, _ in layout.chunks]
    skipped = _unreadable(texts, *studio.describe(request.model, request.voice_kind))
    return layout, [*planner.notes_on(texts), *skipped]


def preview(studio: Studio, script: Script) -> tuple[list[str], list[str]]:
    """The text as it will be spoken, with a line for each part and pause, and notes on it."""
    return _Planner(studio, script).preview()


def plan(studio: Studio, script: Script, progress: Progress) -> Plan:
    progress("Reading the text", None)
    return _Planner(studio, script).plan(progress)


class _Planner:
    def __init__(self, studio: Studio, script: Script) -> None:
        self._studio, self._script = studio, script
        self._lines: list[Line] = []  # of each chunk
        self._preprocessors: dict[Request, Preprocessor] = {}
        self._limits: dict[Request, int] = {}

    def lay_out(self) -> Layout:
        layout = Layout(self._script.split)
        for line in self._script.lines:
            style = _style_of(line.request)
            if style not in self._preprocessors:
                config = self._studio.describe(style.model, style.voice_kind)[1]
                self._limits[style] = config.extension.max_text_characters
                self._preprocessors[style] = preprocessor_for(style, config, self._script.source)
            passages = self._preprocessors[style].passages(line.request.text)
            layout.add(passages, self._limits[style])
            self._lines += [line] * (len(layout.chunks) - len(self._lines))
            if len(layout.chunks) > MAX_PARTS:
                raise StudioError(f"The text would take over {MAX_PARTS:,} parts, the limit.")
        if sum(layout.marks_ms.values()) > _MOST_MARKED_HOURS * 3_600_000:
            raise StudioError(f"The pauses add up to over {_MOST_MARKED_HOURS} hours, the limit.")
        return layout

    def preview(self) -> tuple[list[str], list[str]]:
        layout, lines = self.lay_out(), list[str]()
        texts = [" ".join(spoken_text(chunk).split()) for chunk, _ in layout.chunks]
        for index in range(len(texts) + 1):
            if index in layout.marks_ms:
                lines.append(f"[pause {layout.marks_ms[index] / 1000:g}s]")
            if index < len(texts):
                name = self._lines[index].name
                lines.append(f"{name}: " * bool(name) + texts[index])
        return lines, self.notes_on(texts)

    def notes_on(self, texts: list[str]) -> list[str]:
        spoken = "\n".join(texts)
        notes = [note for one in self._preprocessors.values() for note in one.notes_on(spoken)]
        return list(dict.fromkeys(notes))

    def plan(self, progress: Progress) -> Plan:
        layout = self.lay_out()
        if not layout.chunks:
            raise StudioError(NO_WORDS)
        by_style: dict[Request, list[Part]] = {}
        for number, (line, (chunk, pause_ms)) in enumerate(
            zip(self._lines, layout.chunks, strict=True), start=1
        ):
            if number == len(layout.chunks):  # nothing follows, whatever its last mark
                chunk = (*chunk[:-1], replace(chunk[-1], terminal=True))
            part = Part(number, "", line.number, line.name, chunk, pause_ms)
            by_style.setdefault(_style_of(line.request), []).append(part)

        parts, roles, sample_of, notes = list[Part](), {}, dict[int, int](), list[str]()
        for index, (style, own) in enumerate(by_style.items(), start=1):
            role = self._role(style, progress)
            texts = [part.text for part in own]
            lines = dict.fromkeys(self._lines[part.number - 1].request.text for part in own)
            for text in lines:  # only now is it known whether a stand-in reads them
                self._studio.check_language(replace(style, text=text))
            skipped = _unreadable(texts, role.files.name, role.files.config)
            who = f"{own[0].name}: " if own[0].name else ""
            notes += [who + note for note in (*role.notes, *skipped)]
            notes += self._preprocessors[style].notes_on("\n".join(texts))
            if isinstance(style.voice, Design) and own[1:]:
                roles[-index], role = role, self._cloning_role(role, progress)
                sample = _sample(-index, own, roles[-index], role)
                parts.append(sample)
                role = replace(role, identity=digest(role.identity, sample.key))
                sample_of |= {part.number: -index for part in own}
            roles |= {part.number: role for part in own}
            parts += _keyed(own, role)
        parts.sort(key=lambda part: part.number)
        notes += [role.files.config.extension.about for role in roles.values()]
        unique = tuple(filter(None, dict.fromkeys(notes)))
        return Plan(self._script, tuple(parts), roles, sample_of, unique, layout.closing_ms)

    def _role(self, style: Request, progress: Progress) -> Role:
        files, (job,) = self._studio.prepare([replace(style, preprocess=False)], progress)
        request = replace(job.request, max_frames=style.max_frames)  # by default it fits each text
        sound: object = request
        if isinstance(request.voice, Clone):  # by its samples, since an upload's path changes
            assert job.reference is not None
            samples = hashlib.sha256(job.reference.tobytes()).digest()
            sound = replace(request, voice=None), request.voice.transcript, samples
        return Role(request, files, digest(sound, files.revision(), self._studio.rules), job.notes)

    def _cloning_role(self, design: Role, progress: Progress) -> Role:
        """Its voice is a stand-in, until the designed voice's sample has been spoken."""
        model = self._studio.cloning_model(design.files.source)
        role = self._role(replace(design.request, voice=None, model=model, sampling=None), progress)
        return replace(role, request=replace(role.request, sampling=design.request.sampling))


def _unreadable(texts: list[str], model: str, config: ModelConfig) -> list[str]:
    for text in texts:
        try:
            check_readable(text, model, config)
        except StudioError as error:
            raise StudioError(f"At “{text[:60]}”: {error}") from None
    return check_readable(" ".join(texts), model, config)


def _style_of(request: Request) -> Request:
    return replace(request, text="Any", seed=0)


def _keyed(parts: list[Part], role: Role) -> list[Part]:
    """A key holds no position, so editing one line leaves the others' takes in use."""
    seen, keyed = Counter[str](), []
    for part in parts:
        seen[part.text] += 1
        key = digest(role.identity, part.text, seen[part.text], part.phrases[-1].terminal)
        keyed.append(replace(part, key=key))
    return keyed


def _sample(number: int, parts: list[Part], design: Role, cloning: Role) -> Part:
    """The opening words, repeated if they are too few to show a voice."""
    shortest, longest = _SAMPLE_MS
    longest = min(longest, 750 * cloning.files.config.extension.max_reference_seconds)
    words = " ".join(part.text for part in parts[:20])
    words = " ".join([words] * (1 + int(shortest // expected_length(words).read_ms)))
    size = ChunkSize(design.files.config.extension.max_text_characters, longest)
    chunk: tuple[Phrase, ...] = max(
        chunks_of(Passage(words[:1_000], str), size)[:3],
        key=lambda one: sum(len(phrase.spoken) for phrase in one),
    )
    return _keyed([Part(number, "", 0, parts[0].name, chunk, 0)], design)[0]
