"""A saved voice travels as one file, which is a zip of voice.json and its clips."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import TypeAdapter, ValidationError

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.encoding import encode_exactly
from studio.audio.files import check_size, decode_audio
from studio.audio.reference import LONGEST_STRETCH_SECONDS
from studio.errors import StudioError
from studio.library.saved_voice import VoiceCard, check_style_name
from studio.request import check_weight
from studio.text.names import folded

# A voice with no styles that is no blend is written as format 1, which older studios read too.
VOICE_FORMATS = (1, 2)
VOICE_SUFFIX = ".onset-voice"  # not .zip, which some browsers unpack
MOST_STYLES = 30
MOST_MINUTES = 30  # of all a voice's clips, so that its file stays under the limit on uploads
_CARD, _AUDIO, _SECOND_AUDIO = "voice.json", "audio.wav", "second.wav"
_CARD_BYTES, _AUDIO_BYTES = 1_000_000, 200_000_000
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
_STORED_CARD = TypeAdapter(VoiceCard)


@dataclass(frozen=True, eq=False)
class LoadedClip:
    """A loaded clip holds a card with its audio in memory."""

    card: VoiceCard
    audio: Samples


@dataclass(frozen=True, eq=False)
class LoadedVoice(LoadedClip):
    """A loaded voice holds all that a voice file does. A blend's `audio` is that of its first."""

    styles: tuple[LoadedClip, ...] = ()
    blended: tuple[LoadedClip, ...] = ()  # a blend's two clips
    weight: float | None = None


def check_room(styles: int, seconds: float) -> None:
    """Refuse more styles, or more audio in all, than one voice can hold."""
    if styles > MOST_STYLES:
        raise StudioError(f"A voice can have up to {MOST_STYLES} styles.")
    if seconds > 60 * MOST_MINUTES:
        raise StudioError(f"A voice and its styles can hold up to {MOST_MINUTES} minutes of audio.")


def pack(voice: LoadedVoice) -> bytes:
    """Return the content of a voice file."""
    described = {"format": 2 if voice.styles or voice.blended else 1, **asdict(voice.card)}
    clips: dict[str, LoadedClip] = {_AUDIO: voice}
    if voice.styles:
        described["styles"] = [asdict(style.card) for style in voice.styles]
        clips |= {_style_audio(index): style for index, style in enumerate(voice.styles)}
    if voice.blended:
        first, second = voice.blended
        cards = {"first": asdict(first.card), "second": asdict(second.card)}
        described["blend"] = cards | {"weight": voice.weight}
        clips = {_AUDIO: first, _SECOND_AUDIO: second}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_CARD, json.dumps(described, ensure_ascii=False, indent=2))
        for name, clip in clips.items():
            archive.writestr(name, encode_exactly(clip.audio, clip.card.synthetic))
    return content.getvalue()


def unpack(file: Path) -> LoadedVoice:
    """Read a voice file. Nothing is extracted, so the names inside cannot point anywhere."""
    check_size(file)
    try:
        with zipfile.ZipFile(file) as archive:

            def audio_in(name: str) -> Samples:
                content = io.BytesIO(_member(archive, name, _AUDIO_BYTES))
                return decode_audio(content, name, LONGEST_STRETCH_SECONDS)

            return _voice(json.loads(_member(archive, _CARD, _CARD_BYTES)), audio_in)
    except json.JSONDecodeError as error:
        raise StudioError(f"The {_CARD} in {file.name} is not valid JSON ({error}).") from None
    except (StudioError, *_UNREADABLE) as error:
        cause = str(error).rstrip(".")
        raise StudioError(f"{file.name} is not a voice file that can be used ({cause}).") from None


def _style_audio(index: int) -> str:
    return f"style-{index + 1}.wav"


def _member(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    # Zipping an unpacked voice again puts its files in a folder.
    found = [item for item in archive.infolist() if PurePosixPath(item.filename).name == name]
    if len(found) != 1:
        raise StudioError(f"it must hold one {name}, and holds {len(found)}")
    # Python unpacks the other methods without a bound.
    if found[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise StudioError(f"its {name} is not compressed by Deflate")
    if found[0].file_size > most_bytes:
        raise StudioError(f"its {name} is over {most_bytes // 10**6} MB")
    with archive.open(found[0]) as member:
        return member.read(found[0].file_size + 1)


def _voice(described: Any, audio_in: Callable[[str], Samples]) -> LoadedVoice:
    if not isinstance(described, dict) or "name" not in described:
        raise StudioError(f"its {_CARD} names no voice")
    if described.get("format") not in VOICE_FORMATS:
        raise StudioError('its "format" is not 1 or 2; a later one needs an upgrade')
    voice = LoadedVoice(_card(described, "voice"), audio_in(_AUDIO))
    styles, blend = described.get("styles"), described.get("blend")
    if blend is None:
        return _with_styles(voice, [] if styles is None else styles, audio_in)
    if styles:
        raise StudioError("it is a blend, which cannot have styles")
    return _as_blend(voice, blend, audio_in)


def _with_styles(
    voice: LoadedVoice, listed: object, audio_in: Callable[[str], Samples]
) -> LoadedVoice:
    if not isinstance(listed, list):
        raise StudioError('its "styles" must be a list')
    check_room(len(listed), 0)
    styles: dict[str, LoadedClip] = {}
    samples = len(voice.audio)
    for index, described in enumerate(listed):
        card = _card(described, "style")
        check_style_name(card.name)
        if folded(card.name) in styles:
            raise StudioError(f"it has two styles named {card.name!r}")
        audio = audio_in(_style_audio(index))
        samples += len(audio)
        check_room(len(listed), samples / SAMPLE_RATE)
        styles[folded(card.name)] = LoadedClip(card, audio)
    return replace(voice, styles=tuple(styles[key] for key in sorted(styles)))


def _as_blend(voice: LoadedVoice, blend: Any, audio_in: Callable[[str], Samples]) -> LoadedVoice:
    if not isinstance(blend, dict) or type(blend.get("weight")) not in (int, float):
        raise StudioError('its "blend" must have a number as its "weight"')
    check_weight(blend["weight"])
    first = LoadedClip(_card(blend.get("first"), "first voice"), voice.audio)
    second = LoadedClip(_card(blend.get("second"), "second voice"), audio_in(_SECOND_AUDIO))
    if any(clip.card.transcript for clip in (voice, first, second)):
        raise StudioError("it is a blend, which cannot have a transcript")
    return replace(voice, blended=(first, second), weight=float(blend["weight"]))


def _card(described: object, what: str) -> VoiceCard:
    if not isinstance(described, dict) or "name" not in described:
        raise StudioError(f"its {_CARD} names no {what}")
    try:
        card = _STORED_CARD.validate_python(described)
    except ValidationError as error:
        fault = error.errors()[0]
        wanted = "true or false" if fault["type"] == "bool_type" else "text"
        raise StudioError(f'its "{fault["loc"][0]}" must be {wanted}') from None
    return replace(card, name=card.name.strip())
