"""Checks a request against a checkpoint, fills in its defaults and reads its reference."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from studio.audio import FRAME_MS
from studio.audio.reference import load_reference
from studio.engine.job import Job
from studio.errors import StudioError
from studio.model.config import ModelConfig
from studio.postprocess.config import RuleConfig
from studio.postprocess.guards import ceiling_frames
from studio.request import DEFAULT_MASK_FRAMES, MAX_FRAMES, Clone, Preset, Request, Voice
from studio.resolve.examples import EXAMPLE_VOICES
from studio.text.checks import MAX_TEXT_CHARACTERS
from studio.text.codes import language_name
from studio.text.length import expected_length

if TYPE_CHECKING:
    from studio.text.preprocess import Preprocessor

DEFAULT_FRAME_LIMIT = 2_048
_ABILITIES = {"clone": "clone a voice", "preset": "use a preset", "design": "design a voice"}
_MODEL_FAMILIES = {"clone": "Base", "preset": "CustomVoice", "design": "VoiceDesign"}


def make_job(request: Request, model: str, config: ModelConfig, rules: RuleConfig) -> Job:
    notes: list[str] = []
    voice = _checked_voice(request.voice, model, config, notes)
    written, request = request.text, _as_spoken(request, model, config, notes)
    _check_limits(request, model, config, notes)
    audio = None
    if isinstance(voice, Clone):
        reference = load_reference(voice, config.extension.max_reference_seconds)
        audio, notes = reference.audio, [*notes, *reference.warnings, *reference.notes]
        transcript = voice.transcript if reference.in_context else None
        voice = replace(voice, transcript=transcript, stretch=reference.stretch)
    by_x_vector = isinstance(voice, Clone) and voice.transcript is None
    default_mask = DEFAULT_MASK_FRAMES if by_x_vector else 0
    ceiling = ceiling_frames(expected_length(request.text).read_ms, FRAME_MS, rules)
    request = replace(
        request,
        voice=voice,
        language=_one_of(
            language_name(request.language), config.languages, f"{model} has no language"
        ),
        sampling=request.sampling or config.sampling,
        mask_frames=default_mask if request.mask_frames is None else request.mask_frames,
        max_frames=request.max_frames or min(max(DEFAULT_FRAME_LIMIT, ceiling), MAX_FRAMES),
    )
    return Job(request, audio, tuple(notes), written=None if written == request.text else written)


def check_ability(kind: str, model: str, config: ModelConfig) -> None:
    if kind not in config.voice_kinds:
        family = _MODEL_FAMILIES[kind]
        raise StudioError(f"{model} cannot {_ABILITIES[kind]}; that takes a {family} model.")


def _checked_voice(voice: Voice | None, model: str, config: ModelConfig, notes: list[str]) -> Voice:
    if voice is None:
        if "clone" not in config.voice_kinds:
            speakers = ", ".join(config.speaker_ids)
            needed = f"a speaker, one of {speakers}" if speakers else "a description of the voice"
            raise StudioError(f"{model} needs {needed}.")
        notes.append("No voice was given, so this is the bundled example voice.")
        return Clone(EXAMPLE_VOICES[0].clip)
    check_ability(voice.kind, model, config)
    if not isinstance(voice, Preset):
        return voice
    speaker = _one_of(voice.speaker, list(config.speaker_ids), f"{model} has no speaker")
    if voice.style.strip() and not config.follows_style:
        notes.append(f"{model} ignores style instructions.")
        return Preset(speaker)
    return Preset(speaker, voice.style)


def preprocessor_for(request: Request, config: ModelConfig, text: str) -> Preprocessor:
    from studio.text.preprocess import Preprocessor  # its libraries take a moment to import

    language = config.language_of(request.language)
    alphabet = config.extension.alphabet
    return Preprocessor(text, request.preprocess, language, alphabet, request.pronunciations)


def _as_spoken(request: Request, model: str, config: ModelConfig, notes: list[str]) -> Request:
    text = request.text
    if request.preprocess and len(text) <= MAX_TEXT_CHARACTERS:
        preprocessor = preprocessor_for(request, config, text)
        passages = preprocessor.passages(text)
        if any(passage.pause_ms is not None for passage in passages):
            raise StudioError(
                "A pause mark makes two takes of a text; use Speak, Script or onset say for it."
            )
        text = "\n\n".join(passage.say(passage.text) for passage in passages)
        notes += preprocessor.notes_on(text)
    if len(text.strip()) > (limit := config.extension.max_text_characters):
        raise StudioError(
            f"The text has {len(text.strip()):,} characters as spoken, "
            f"and {model} reads at most {limit:,} in a take."
        )
    return replace(request, text=text, preprocess=False, pronunciations=())


def _check_limits(request: Request, model: str, config: ModelConfig, notes: list[str]) -> None:
    if request.text_layout == "fed" and not config.extension.fed_text:
        raise StudioError(f"{model} takes its text whole, and cannot be fed it frame by frame.")
    for masked in request.extra_mask_ids:
        if not 0 <= masked < config.codebook_size:
            raise StudioError(
                f"Id {masked} cannot be masked: ids run to {config.codebook_size - 1}."
            )
    notes += check_readable(request.text.strip(), model, config)


def check_readable(text: str, model: str, config: ModelConfig) -> list[str]:
    """A note on any characters that the model skips."""
    alphabet = config.extension.alphabet
    if not alphabet or not (unknown := sorted(set(text.lower()) - set(alphabet))):
        return []
    if not any(c.isalpha() and c in alphabet for c in text.lower()):
        raise StudioError(f"{model} cannot read any of this text: it knows only English letters.")
    return [f"{model} cannot read these characters, and skips them: “{' '.join(unknown)}”."]


def _one_of(name: str, known: list[str], complaint: str) -> str:
    if name.strip().lower() not in known:
        raise StudioError(f"{complaint} {name!r}; choose from {', '.join(known)}.")
    return name.strip().lower()
