"""A take as files: its audio, and its trace in the documented JSON format."""

from __future__ import annotations

import json
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from studio.audio import FRAME_MS, SAMPLE_RATE
from studio.audio.encoding import audio_format, encode_audio
from studio.audio.files import read_audio
from studio.audio.levels import rms_onset_ms
from studio.paths import write_or_explain
from studio.postprocess.config import RuleConfig
from studio.request import Clone, Design, Mode, Preset, Request, Sampling
from studio.take import Frame, Origin, StepStatistics, Take, Timing

TRACE_FORMAT = 1
_VOICES = {voice.kind: voice for voice in (Clone, Preset, Design)}
_DONE_ALREADY = {"preprocess": False, "pronunciations": ()}  # a take's text is as it was spoken


def save_audio(take: Take, file: str | Path, mode: Mode | None = None) -> None:
    write_or_explain(Path(file), encode_audio(take.heard(mode), audio_format(Path(file))))


def save_trace(take: Take, file: str | Path) -> None:
    write_or_explain(Path(file), trace_bytes(take))


def trace_bytes(take: Take) -> bytes:
    """One line, so that trace files join into the JSON Lines that `onset inspect` reads."""
    return (json.dumps(trace_json(take), ensure_ascii=False) + "\n").encode()


def trace_json(take: Take) -> dict[str, Any]:
    origin = take.origin
    return {
        "format": TRACE_FORMAT,
        "text": take.request.text,
        "written": origin.written,
        "terminal": take.request.terminal,
        "model": origin.model,
        "revision": origin.revision,
        "about": origin.about,
        "device": origin.device,
        "request": _request_json(take.request) | {"model": origin.model},
        "notes": origin.notes,
        "frame_ms": FRAME_MS,
        "sample_rate": SAMPLE_RATE,
        "ended": take.ended,
        "onset_ms": take.onset_ms,
        "rms_onset_ms": rms_onset_ms(take.audio),
        "rules_fingerprint": origin.rules.fingerprint,
        **(take.verdict.as_json() if take.verdict else {"verdict": None}),
        "timing": asdict(take.timing),
        "silence_ids": sorted(origin.silence_ids),
        "rules": asdict(origin.rules),
        "silent": take.trace.silent,
        **{f.name: [getattr(frame, f.name) for frame in take.frames] for f in fields(Frame)},
        **{f.name: [getattr(draw, f.name) for draw in take.draws] for f in fields(StepStatistics)},
    }


def _request_json(request: Request) -> dict[str, Any]:
    assert request.voice is not None
    voice = {"kind": request.voice.kind, **asdict(request.voice)}
    if isinstance(request.voice, Clone):  # a trace gets passed around; a path would say too much
        voice["clip"] = request.voice.clip_name
        del voice["name"], voice["or_x_vector"], voice["check_transcript"]
        if not request.voice.synthetic:
            del voice["synthetic"]
    asked = asdict(request) | {"voice": voice}
    return {name: value for name, value in asked.items() if name not in _DONE_ALREADY}


def load_take(trace_file: Path, audio_file: Path) -> Take:
    """The take that `save_trace`, and `save_audio` in mode `off`, wrote."""
    trace = json.loads(trace_file.read_bytes())
    asked = trace["request"] | _DONE_ALREADY
    voice = _VOICES[asked["voice"].pop("kind")](**asked["voice"])
    asked["voice"] = replace(voice, check_transcript=False) if isinstance(voice, Clone) else voice
    asked["sampling"] = Sampling(**asked["sampling"])
    asked["extra_mask_ids"] = tuple(asked["extra_mask_ids"])
    trace["codes"] = [tuple(codes) for codes in trace["codes"]]

    def rows(record: Any) -> tuple[Any, ...]:
        return tuple(map(record, *(trace[field.name] for field in fields(record))))

    return Take(
        origin=Origin(
            request=Request(**asked),
            model=trace["model"],
            revision=trace.get("revision", ""),
            about=trace["about"],
            device=trace["device"],
            silence_ids=frozenset(trace["silence_ids"]),
            rules=RuleConfig(**trace["rules"]),
            notes=tuple(trace["notes"]),
            written=trace.get("written"),
        ),
        audio=read_audio(audio_file, len(trace["codes"]) * FRAME_MS / 1000),
        frames=rows(Frame),
        draws=rows(StepStatistics),
        ended=trace["ended"],
        timing=Timing(**trace["timing"]),
    )
