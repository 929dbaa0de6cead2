"""This module holds the `onset doctor` command."""

from __future__ import annotations

import platform
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from studio.audio import SAMPLE_RATE
from studio.cli import options
from studio.cli.printing import progress_line
from studio.errors import StudioError
from studio.paths import data_folder
from studio.progress import Progress

if TYPE_CHECKING:
    from studio.core import Studio

_TROUBLE = "Trouble"
Findings = Iterator[tuple[str, str]]


def doctor(
    model: options.Model = None,
    precision: options.Precision = None,
    device: options.Device = "auto",
    speak: Annotated[
        bool, typer.Option(help="Speak a line and transcribe it, downloading what is missing.")
    ] = True,
) -> None:
    """Check this machine, and that a model really speaks on it."""
    from studio.core import Studio

    studio = Studio(model, precision, device=device)
    troubles = []
    with progress_line() as progress:
        try:
            for name, finding in _findings(studio, speak, progress):
                if name == _TROUBLE:
                    troubles.append(finding)
                else:
                    print(f"{name:<14}{finding}", flush=True)
        except StudioError as error:
            troubles.append(str(error))
    print("", *[f"{_TROUBLE}: {words}" for words in troubles] or ["No trouble found."], sep="\n")
    raise typer.Exit(bool(troubles))


def _findings(studio: Studio, speak: bool, progress: Progress) -> Findings:
    from studio.cli.machine import examine, system
    from studio.model.catalog import cache_folder, cached_models

    yield "System", f"{system()}, Python {platform.python_version()}"
    yield "Data folder", str(data_folder())
    yield (
        "Cached models",
        f"{', '.join(cached_models(studio.whisper)) or 'none'} in {cache_folder()}",
    )
    try:
        machine = examine(studio.device)
    except (ImportError, OSError) as error:
        raise StudioError(f"torch does not load ({error}); install it again.") from None
    yield "torch", f"{machine.torch}, for {f'CUDA {machine.cuda}' if machine.cuda else 'no CUDA'}"
    gpu = f"; {machine.gpu}, driver {machine.driver}" if machine.driver else ""
    yield "Device", machine.device.upper() + gpu
    on_gpu = (
        f", and {machine.free_gpu_bytes / 1e9:.1f} GB on the GPU" if machine.device != "cpu" else ""
    )
    yield "Free memory", f"{machine.free_bytes / 1e9:.1f} GB{on_gpu}"
    yield from ((_TROUBLE, trouble) for trouble in machine.troubles())
    placement = studio.run(lambda models, _: models.placement, progress)
    yield "Precision", studio.precision or machine.precision
    yield "Default model", placement.default_model("clone")
    if speak:
        yield from _spoken(studio, progress)


def _spoken(studio: Studio, progress: Progress) -> Findings:
    from studio.evaluation.bench import speed_words
    from studio.request import Request
    from studio.resolve.examples import SENTENCE, stock_voice
    from studio.resolve.transcripts import TOLERATED_MS
    from studio.text.mismatch import mismatch

    request = Request(SENTENCE, stock_voice(studio.describe()[1]), seed=1, preprocess=False)
    take = studio.speak(request, progress)
    name = take.origin.model
    each = take.timing.ms_per_frame
    seconds = len(take.heard()) / SAMPLE_RATE
    yield "Spoken", f"“{SENTENCE}” by {name}, in {seconds:.1f} s. {take.judgement.sentence()}"
    yield "Speed", f"{each:.0f} ms a frame, {speed_words(each)}"
    if fallback := studio.fallback_note():
        yield _TROUBLE, f"No Qwen3-TTS checkpoint was checked. {fallback}"
    (heard,) = studio.transcribe([take.heard()], "en", progress)
    yield "Heard", f"“{heard}”"
    if difference := mismatch(SENTENCE, heard, TOLERATED_MS):
        advice = "Its weights may be damaged; if not, try --precision float32."
        yield _TROUBLE, f"{name} did not say its line: by Whisper, it {difference}. {advice}"
