"""This module words what the page says about a take."""

from __future__ import annotations

from studio.evaluation.inspection import Inspected
from studio.request import Mode
from studio.take import Judged, Take


def onset_words(onset_ms: float | None) -> str:
    """Format an onset in ms, or say that there is none."""
    return "none" if onset_ms is None else f"{onset_ms:.0f} ms"


def facts(take: Judged) -> dict[str, str]:
    """Return the labelled values that are listed above a take's figure."""
    if isinstance(take, Inspected):
        return _inspected_facts(take)
    assert isinstance(take, Take)
    request = take.request
    timing = take.timing
    listed = {
        "Model": take.origin.model,
        "Voice": request.voice.label if request.voice else "",
        "Seed": "greedy" if request.greedy else str(request.seed),
        "Masked frames": str(request.mask_frames or "none"),
        "Onset": onset_words(take.onset_ms),
        "First audio": f"{timing.first_audio_ms:,.0f} ms",
        "Per frame": f"{timing.ms_per_frame:,.0f} ms on {take.origin.device.upper()}",
    }
    if request.hold_stop_ms:
        listed["Stress test"] = f"EOS held back for {request.hold_stop_ms / 1000:g} s"
    return listed


def _inspected_facts(seen: Inspected) -> dict[str, str]:
    return {
        "File": seen.name,
        "Ids from": seen.source,
        "Frames": f"{len(seen.frames):,} of {seen.trace.frame_ms:g} ms",
        "Onset": onset_words(seen.onset_ms) if len(seen.audio) else "no audio",
        "Verdict": seen.judgement.rule,
        "Rules": seen.rules.fingerprint,
    }


def notes(take: Judged) -> list[str]:
    """List what else a listener should know, such as a stand-in model or lost audio."""
    if isinstance(take, Take):
        written = take.origin.written and f"Written as “{take.origin.written}”"
        return [note for note in (written, take.origin.about, *take.origin.notes) if note]
    assert isinstance(take, Inspected)
    return [*take.losses, *take.judgement.limits]


def mode_sentence(take: Judged, mode: Mode) -> str:
    """Say what a postprocess mode does to this take."""
    if mode != "off":
        return take.judgement.sentence(applied=mode == "trim")
    extra = (len(take.frames) - take.frames_heard("report")) * take.trace.frame_ms / 1000
    ending = "the model stopped by itself" if take.trace.ended else "the model has not stopped"
    if not isinstance(take, Take):
        ending = "this is all of it"
    if take.judgement.evidence.guard is None:
        return f"No verdict; {ending}."
    return f"No verdict. Runs {extra:.1f} s past the guard; {ending}."
