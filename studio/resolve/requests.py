"""A voice and its options are checked against a model once, and then speak any number of texts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from studio.audio import FRAME_MS, Samples
from studio.audio.reference import load_reference
from studio.engine.job import Job
from studio.errors import StudioError
from studio.model.catalog import ModelFiles, short_name
from studio.model.config import ModelConfig
from studio.postprocess.config import RuleConfig
from studio.postprocess.guards import ceiling_frames
from studio.request import (
    DEFAULT_FRAME_LIMIT,
    DEFAULT_MASK_FRAMES,
    MAX_FRAMES,
    Blend,
    Clone,
    Options,
    Precision,
    Preset,
    Request,
    Voice,
    is_by_x_vector,
)
from studio.resolve.examples import EXAMPLE_VOICES
from studio.resolve.stand_in import require_english
from studio.text.checks import MAX_TEXT_CHARACTERS
from studio.text.codes import language_name
from studio.text.feed import TextFeed
from studio.text.length import expected_length

if TYPE_CHECKING:
    from studio.text.preprocess import Preprocessor

_ABILITIES = {"clone": "clone a voice", "preset": "use a preset", "design": "design a voice"}
_MODEL_FAMILIES = {"clone": "Base", "preset": "CustomVoice", "design": "VoiceDesign"}


@dataclass(eq=False)
class ChosenModel:
    """This is the model that will speak. Its config alone is enough to check a request."""

    source: str
    config: ModelConfig
    rules: RuleConfig = field(default_factory=RuleConfig)
    stand_in: str | None = None  # why `mini` speaks in place of the default model, if it does
    asked_precision: Precision | None = None
    precision: Precision | None = None  # known once it has been given a device
    files: ModelFiles = field(init=False)  # known once it has been downloaded

    @property
    def name(self) -> str:
        """This name may be shown, since it is never a path."""
        return short_name(self.source)

    def preprocessor(self, options: Options, whole_text: str) -> Preprocessor:
        """Return what turns the passages of a text into words that this model reads."""
        from studio.text.preprocess import Preprocessor  # its libraries take a moment to import

        language = self.config.language_of(options.language)
        alphabet = self.config.extension.alphabet
        return Preprocessor(
            whole_text, options.preprocess, language, alphabet, options.pronunciations
        )

    def skipped_characters(self, texts: Sequence[str]) -> list[str]:
        """Return a note on the characters that it skips, and refuse a text of nothing else."""
        if not (alphabet := self.config.extension.alphabet):
            return []
        for text in texts:
            letters = {character for character in text.lower() if character.isalpha()}
            if letters.isdisjoint(alphabet) and not set(text.lower()) <= set(alphabet):
                raise StudioError(
                    f"{self.name} cannot read any of this text, “{text[:60]}”: "
                    "it knows only English letters."
                )
        if not (unknown := " ".join(sorted(set("".join(texts).lower()) - set(alphabet)))):
            return []
        return [f"{self.name} cannot read these characters, and skips them: “{unknown}”."]


@dataclass(frozen=True, eq=False)
class ResolvedRequest(Job):
    """A resolved request holds a job for the engine, with the model that it was resolved for."""

    model: ChosenModel = field(kw_only=True)

    def changed(self, **changes: Any) -> ResolvedRequest:
        """Return a copy whose request has these changes, which must need no new checks."""
        return replace(self, request=replace(self.request, **changes))


@dataclass(frozen=True, eq=False)
class ResolvedVoice:
    """A resolved voice holds a voice with its audio, and options with their defaults filled in."""

    model: ChosenModel
    voice: Voice
    options: Options
    reference: Samples | None  # a clone's prepared audio
    notes: tuple[str, ...]
    second_reference: Samples | None = None  # of a blend

    def request(self, spoken: str, terminal: bool = True) -> ResolvedRequest:
        """Return a request for a text that has been preprocessed and checked."""
        ceiling = ceiling_frames(expected_length(spoken).read_ms, FRAME_MS, self.model.rules)
        limit = self.options.max_frames or min(max(DEFAULT_FRAME_LIMIT, ceiling), MAX_FRAMES)
        done = {"preprocess": False, "pronunciations": ()}
        request = self.options.request(
            spoken, self.voice, max_frames=limit, terminal=terminal, **done
        )
        return ResolvedRequest(
            request,
            self.reference,
            self.notes,
            second_reference=self.second_reference,
            model=self.model,
        )

    def read(self, written: str, terminal: bool = True) -> ResolvedRequest:
        """Preprocess and check a text, and return the request that speaks it as one take."""
        model = self.model
        require_english(written, self.options.language, model.stand_in)
        spoken = written
        notes: list[str] = []
        if self.options.preprocess and len(written) <= MAX_TEXT_CHARACTERS:
            preprocessor = model.preprocessor(self.options, written)
            passages = preprocessor.passages(written)
            if any(passage.pause_ms is not None for passage in passages):
                raise StudioError(
                    "A pause mark makes two takes of a text; use Speak, Script or onset say for it."
                )
            spoken = "\n\n".join(passage.say(passage.text) for passage in passages)
            notes = preprocessor.notes_on(spoken)
        if len(spoken.strip()) > (limit := model.config.extension.max_text_characters):
            raise StudioError(
                f"The text has {len(spoken.strip()):,} characters as spoken, "
                f"and {model.name} reads at most {limit:,} in a take."
            )
        resolved = self.request(spoken, terminal)
        notes += model.skipped_characters([spoken.strip()])
        changed = None if written == spoken else written
        return replace(resolved, notes=(*notes, *self.notes), written=changed)

    def read_as_written(self, opening: str, more: TextFeed) -> ResolvedRequest:
        """Return a request that starts on `opening`, and goes on with the text as it comes."""
        frames = self.options.max_frames or MAX_FRAMES
        fed = replace(self.options, text_layout="fed", max_frames=frames, preprocess=False)
        _check_layout(fed, self.model)
        return replace(replace(self, options=fed).read(opening), more=more)


def resolve_voice(voice: Voice | None, options: Options, model: ChosenModel) -> ResolvedVoice:
    """Check a voice and options against a model, read the voice's audio, and fill in defaults."""
    config = model.config
    notes: list[str] = []
    voice = _checked_voice(voice, model, notes)
    _check_layout(options, model)
    if (highest := max(options.extra_mask_ids, default=0)) >= config.codebook_size:
        raise StudioError(f"Id {highest} cannot be masked: ids run to {config.codebook_size - 1}.")
    language = language_name(options.language)
    require_english("", language, model.stand_in)
    language = _one_of(language, config.languages, f"{model.name} has no language")
    audio = second_audio = None
    if isinstance(voice, Clone):
        voice, audio, remarks = _read_clone(voice, config)
        notes += remarks
    elif isinstance(voice, Blend):
        first, audio, on_first = _read_clone(voice.first, config)
        second, second_audio, on_second = _read_clone(voice.second, config)
        voice = replace(voice, first=first, second=second)
        notes += [f"{first.clip_name}: {remark}" for remark in on_first]
        notes += [f"{second.clip_name}: {remark}" for remark in on_second]
    default_mask = DEFAULT_MASK_FRAMES if is_by_x_vector(voice) else 0
    options = replace(
        options,
        language=language,
        model=model.source,
        precision=model.precision,
        sampling=options.sampling or config.sampling,
        mask_frames=default_mask if options.mask_frames is None else options.mask_frames,
    )
    return ResolvedVoice(model, voice, options, audio, tuple(notes), second_audio)


def resolve_request(request: Request, model: ChosenModel) -> ResolvedRequest:
    """Resolve a request for one take. Any transcript is taken on trust."""
    voice = resolve_voice(request.voice, request.options, model)
    return voice.read(request.text, request.terminal)


def check_ability(kind: str, model: str, config: ModelConfig) -> None:
    """Refuse a kind of voice that a model lacks, and name the family that has it."""
    if kind not in config.voice_kinds:
        family = _MODEL_FAMILIES[kind]
        raise StudioError(f"{model} cannot {_ABILITIES[kind]}; that takes a {family} model.")


def _checked_voice(voice: Voice | None, model: ChosenModel, notes: list[str]) -> Voice:
    config = model.config
    if voice is None:
        if "clone" not in config.voice_kinds:
            speakers = ", ".join(config.speaker_ids)
            needed = f"a speaker, one of {speakers}" if speakers else "a description of the voice"
            raise StudioError(f"{model.name} needs {needed}.")
        notes.append("No voice was given, so this is the bundled example voice.")
        return Clone(EXAMPLE_VOICES[0].clip)
    check_ability(voice.kind, model.name, config)
    if not isinstance(voice, Preset):
        return voice
    speaker = _one_of(voice.speaker, list(config.speaker_ids), f"{model.name} has no speaker")
    if voice.style.strip() and not config.follows_style:
        notes.append(f"{model.name} ignores style instructions.")
        return Preset(speaker)
    return Preset(speaker, voice.style)


def _read_clone(clone: Clone, config: ModelConfig) -> tuple[Clone, Samples, list[str]]:
    """Return a clone that holds its audio, that audio as it is prepared, and remarks on it."""
    reference = load_reference(clone, config.extension.max_reference_seconds)
    transcript = clone.transcript if reference.in_context else None
    read = replace(clone, transcript=transcript, stretch=reference.stretch, audio=reference.excerpt)
    return read, reference.audio, [*reference.warnings, *reference.notes]


def _check_layout(options: Options, model: ChosenModel) -> None:
    if options.text_layout == "fed" and not model.config.extension.fed_text:
        raise StudioError(
            f"{model.name} takes its text whole, and cannot be fed it frame by frame."
        )


def _one_of(name: str, known: list[str], complaint: str) -> str:
    if name.strip().lower() not in known:
        raise StudioError(f"{complaint} {name!r}; choose from {', '.join(known)}.")
    return name.strip().lower()
