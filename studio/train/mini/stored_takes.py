"""This module makes the stored takes, which the page can show without a model."""

from __future__ import annotations

from dataclasses import replace

from studio.core import Studio
from studio.errors import StudioError
from studio.library.take_files import save_audio, save_trace
from studio.model.catalog import MINI
from studio.pipeline.checking import check_takes
from studio.request import Clone, Request, Sampling
from studio.resolve.examples import EXAMPLE_VOICES, STORED_TAKES
from studio.take import Take

_TEXT = "Every take starts somewhere, and this is where you can see it."
_SHORT_TEXT = "That is all for today."
_SEEDS_A_BATCH = 16


def write_stored_takes() -> None:
    """Generate and save a masked take, an unmasked one and one that fails."""
    studio = Studio(MINI)
    voice = Clone(EXAMPLE_VOICES[0].clip)
    request = Request(_TEXT, voice, seed=1)
    masked, unmasked = studio.speak_all([request, replace(request, mask_frames=0)])
    failed = _first_failure(studio, replace(request, text=_SHORT_TEXT, run_on_ms=4_000))
    takes = check_takes(studio, [masked, unmasked, failed])
    for stored, take in zip(STORED_TAKES, takes, strict=True):
        save_audio(take, stored.audio, "off")
        save_trace(take, stored.trace)


def _first_failure(studio: Studio, request: Request) -> Take:
    """Find a take that needs a cut though EOS was never barred, trying low temperatures first."""
    for round_number, temperature in enumerate([0.9] * 2 + [1.3] * 4 + [1.7] * 4 + [2.1] * 6):
        seeds = range(round_number * _SEEDS_A_BATCH, (round_number + 1) * _SEEDS_A_BATCH)
        sampling = Sampling(temperature=temperature)
        for take in studio.speak_all([replace(request, seed=s, sampling=sampling) for s in seeds]):
            if take.judgement.removes:
                note = f"The model failed here by itself, at temperature {temperature}."
                return replace(take, origin=replace(take.origin, notes=(note,)))
    raise StudioError("No take failed, so there is no failed take to store.")
