"""Every choice that shapes a take's sound."""

from __future__ import annotations

import math
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, get_args

from studio.errors import StudioError
from studio.text.checks import MAX_SCRIPT_CHARACTERS, check_text

Mode = Literal["trim", "report", "off"]
Precision = Literal["float32", "bfloat16", "int8"]
TextLayout = Literal["whole", "fed"]
MODES: tuple[Mode, ...] = get_args(Mode)

MAX_FRAMES = 30_000  # the talker was trained on 32,768 positions
BATCH_ROWS = 12  # of one long job, which leaves room in the running batch for other callers
DEFAULT_MASK_FRAMES = 2
DEFAULT_CLOSING_PAUSE_MS = 150


@dataclass(frozen=True)
class Clone:
    """The voice of a recording: by its x-vector, or in context when a transcript is given."""

    kind: ClassVar = "clone"
    clip: str | Path
    transcript: str | None = None
    raw: bool = False  # use the clip and its transcript exactly as they are
    closing_pause_ms: float = DEFAULT_CLOSING_PAUSE_MS
    name: str = ""  # what to call the clip, in place of its file's name
    or_x_vector: bool = False  # if the clip is too long for the model to take in context
    stretch: tuple[float, float] | None = None  # in seconds; by default, the best of a long clip
    check_transcript: bool = True
    synthetic: bool = False  # a take of the studio's own, which is not examined as a recording is

    def __post_init__(self) -> None:
        if self.transcript is not None:
            check_text(self.transcript, "The transcript")
        _check_range(self.closing_pause_ms, "The closing pause in ms", 0, 2_000)
        if self.stretch is not None:
            start, end = self.stretch
            if not 0 <= start < end < math.inf:
                raise StudioError(f"A stretch cannot run from {start:g} s to {end:g} s.")
            object.__setattr__(self, "stretch", (start, end))  # hashable, even if it was a list

    @property
    def clip_name(self) -> str:
        # A file's name need not be valid Unicode.
        return (self.name or Path(self.clip).name).encode(errors="replace").decode()

    @property
    def label(self) -> str:
        return f"{self.clip_name}, {'x-vector' if self.transcript is None else 'in context'}"


@dataclass(frozen=True)
class Preset:
    """One of the checkpoint's own speakers, with an optional style instruction."""

    kind: ClassVar = "preset"
    speaker: str
    style: str = ""

    def __post_init__(self) -> None:
        if self.style.strip():
            check_text(self.style, "The style instruction")

    @property
    def label(self) -> str:
        return f"{self.speaker}: {self.style}" if self.style else self.speaker


@dataclass(frozen=True)
class Design:
    """A voice made from its description."""

    kind: ClassVar = "design"
    description: str

    def __post_init__(self) -> None:
        check_text(self.description, "The voice description")

    @property
    def label(self) -> str:
        return self.description


Voice = Clone | Preset | Design


@dataclass(frozen=True)
class Sampling:
    """Codebook 0's settings, then those of the other codebooks. A top-k of 0 keeps every id."""

    temperature: float = 0.9
    top_k: int = 50
    top_p: float = 1.0
    repetition_penalty: float = 1.05
    predictor_temperature: float = 0.9
    predictor_top_k: int = 50
    predictor_top_p: float = 1.0

    def __post_init__(self) -> None:
        for temperature in (self.temperature, self.predictor_temperature):
            _check_range(temperature, "Temperature", 0.01, 10)
        for top_k in (self.top_k, self.predictor_top_k):
            _check_range(top_k, "Top-k", 0, math.inf)
        for top_p in (self.top_p, self.predictor_top_p):
            _check_range(top_p, "Top-p", 0.01, 1)
        _check_range(self.repetition_penalty, "The repetition penalty", 0.1, 10)


def new_seed() -> int:
    return secrets.randbelow(1_000_000)


@dataclass(frozen=True)
class Request:
    """None means the default, which a take's own request has filled in."""

    text: str
    voice: Voice | None = None
    language: str = "auto"
    model: str | None = None
    precision: Precision | None = None
    seed: int = field(default_factory=new_seed)
    sampling: Sampling | None = None
    greedy: bool = False
    mask_frames: int | None = None
    extra_mask_ids: tuple[int, ...] = ()
    text_layout: TextLayout = "whole"
    postprocess: Mode = "trim"
    max_frames: int | None = None
    run_on_ms: int = 0  # how far to go past a guard, so that `off` can be heard too
    hold_stop_ms: int = 0  # a stress test: the stop id is barred for this long
    preprocess: bool = True
    pronunciations: tuple[tuple[str, str], ...] | None = None  # by default, the saved list
    terminal: bool = True  # False for a chunk that stops short of a sentence's end

    def __post_init__(self) -> None:
        check_text(self.text, "The text", MAX_SCRIPT_CHARACTERS)
        if not isinstance(self.voice, Voice | None):
            raise StudioError(f"A voice is a Clone, a Preset or a Design, not {self.voice!r}.")
        _check_range(self.seed, "The seed", 0, math.inf)
        _check_range(self.run_on_ms, "The time to run on", 0, math.inf)
        _check_range(self.hold_stop_ms, "The time to hold the stop", 0, math.inf)
        if self.mask_frames is not None:
            _check_range(self.mask_frames, "The number of masked frames", 0, MAX_FRAMES)
        if self.max_frames is not None:
            _check_range(self.max_frames, "The frame limit", 1, MAX_FRAMES)
        _check_choice(self.postprocess, "postprocess mode", MODES)
        _check_choice(self.text_layout, "text layout", get_args(TextLayout))
        if self.precision is not None:
            _check_choice(self.precision, "precision", get_args(Precision))

    @property
    def voice_kind(self) -> str:
        return self.voice.kind if self.voice else "clone"


def device_name(typed: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]?))?", name := typed.strip().lower()):
        raise StudioError(f"There is no device {typed!r}; choose auto, cpu, cuda, cuda:N or mps.")
    return name


def _check_range(value: float, name: str, low: float, high: float) -> None:
    if not low <= value <= high:
        allowed = f"at least {low:,}" if high == math.inf else f"between {low:,} and {high:,}"
        raise StudioError(f"{name} must be {allowed}, not {value}.")


def _check_choice(value: str, name: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise StudioError(f"There is no {name} {value!r}; choose from {', '.join(choices)}.")
