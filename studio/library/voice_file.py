"""A saved voice travels as one file, which is a zip of voice.json and audio.wav."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePosixPath

from pydantic import StrictBool, TypeAdapter, ValidationError

from studio.audio import Samples
from studio.audio.encoding import encode_exactly
from studio.audio.files import check_size, decode_audio
from studio.audio.reference import LONGEST_STRETCH_SECONDS
from studio.errors import StudioError
from studio.request import Clone
from studio.text.checks import check_text

VOICE_FORMAT = 1
VOICE_SUFFIX = ".onset-voice"  # not .zip, which some browsers unpack
MAX_NAME_CHARACTERS = 80
_CARD, _AUDIO = "voice.json", "audio.wav"
_MEMBER_BYTES = {_CARD: 1_000_000, _AUDIO: 200_000_000}
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


@dataclass(frozen=True)
class VoiceCard:
    """A voice card holds everything about a saved voice but its audio."""

    name: str
    transcript: str = ""
    in_context: StrictBool = False  # how it is cloned, unless a request says otherwise
    description: str = ""
    synthetic: StrictBool = False

    def __post_init__(self) -> None:
        check_text(self.name, "The voice's name", MAX_NAME_CHARACTERS)
        if self.name.splitlines() != [self.name] or any(c < " " for c in self.name):
            raise StudioError("The voice's name must be one line of ordinary characters.")
        if self.transcript or self.in_context:
            check_text(self.transcript, "The transcript")
        if self.description:
            check_text(self.description, "The voice description", 6_000)  # a speaker and a style


_STORED_CARD = TypeAdapter(VoiceCard)


@dataclass(frozen=True)
class SavedVoice:
    """A saved voice holds a voice's card, and the library's file of its audio."""

    card: VoiceCard
    clip: Path
    seconds: float

    @property
    def name(self) -> str:
        """This is the name as it was typed."""
        return self.card.name

    def as_json(self) -> dict[str, object]:
        """Return what the commands and the API list of it."""
        return asdict(self.card) | {"seconds": round(self.seconds, 3)}

    def with_any_transcript(self) -> Clone:
        """Return a clone that is in context if the voice has a transcript."""
        return self.clone(in_context=bool(self.card.transcript))

    def clone(self, in_context: bool | None = None) -> Clone:
        """Return the voice for a request, in its own cloning mode unless one is named."""
        in_context = self.card.in_context if in_context is None else in_context
        if in_context and not self.card.transcript:
            raise StudioError(f"{self.name} has no transcript, so it clones by x-vector only.")
        transcript = self.card.transcript if in_context else None
        return Clone(
            self.clip,
            transcript,
            name=self.name,
            or_x_vector=True,
            stretch=(0.0, self.seconds),
            check_transcript=not self.card.synthetic,  # a take said its own text
            synthetic=self.card.synthetic,
        )


def pack(card: VoiceCard, audio: Samples) -> bytes:
    """Return the content of a voice file."""
    content = io.BytesIO()
    described = {"format": VOICE_FORMAT, **asdict(card)}
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_CARD, json.dumps(described, ensure_ascii=False, indent=2))
        archive.writestr(_AUDIO, encode_exactly(audio, card.synthetic))
    return content.getvalue()


def unpack(file: Path) -> tuple[VoiceCard, Samples]:
    """Read a voice file. Nothing is extracted, so the names inside cannot point anywhere."""
    check_size(file)
    try:
        with zipfile.ZipFile(file) as archive:
            card = _card(json.loads(_member(archive, _CARD)))
            return card, decode_audio(
                io.BytesIO(_member(archive, _AUDIO)), _AUDIO, LONGEST_STRETCH_SECONDS
            )
    except json.JSONDecodeError as error:
        raise StudioError(f"The {_CARD} in {file.name} is not valid JSON ({error}).") from None
    except (StudioError, *_UNREADABLE) as error:
        cause = str(error).rstrip(".")
        raise StudioError(f"{file.name} is not a voice file that can be used ({cause}).") from None


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    # Zipping an unpacked voice again puts its files in a folder.
    found = [item for item in archive.infolist() if PurePosixPath(item.filename).name == name]
    if len(found) != 1:
        raise StudioError(f"it must hold one {name}, and holds {len(found)}")
    # Python unpacks the other methods without a bound.
    if found[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise StudioError(f"its {name} is not compressed by Deflate")
    if found[0].file_size > _MEMBER_BYTES[name]:
        raise StudioError(f"its {name} is over {_MEMBER_BYTES[name] // 10**6} MB")
    with archive.open(found[0]) as member:
        return member.read(found[0].file_size + 1)


def _card(described: object) -> VoiceCard:
    if not isinstance(described, dict) or "name" not in described:
        raise StudioError(f"its {_CARD} names no voice")
    if described.get("format") != VOICE_FORMAT:
        raise StudioError(f'its "format" is not {VOICE_FORMAT}; a later one needs an upgrade')
    try:
        card = _STORED_CARD.validate_python(described)
    except ValidationError as error:
        fault = error.errors()[0]
        wanted = "true or false" if fault["type"] == "bool_type" else "text"
        raise StudioError(f'its "{fault["loc"][0]}" must be {wanted}') from None
    return replace(card, name=card.name.strip())
