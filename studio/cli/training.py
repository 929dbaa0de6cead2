"""`onset train` fine-tunes a checkpoint."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from studio.cli import options
from studio.cli.printing import progress_line, tell


def train(
    data: Annotated[
        Path, Option(help="JSON Lines with audio, text and ref_audio, or a folder of clips.")
    ],
    out: Annotated[Path, Option(help="A new folder. The same command carries it on.")],
    speaker: Annotated[str, Option(help="The name of the new preset voice.")] = "speaker",
    model: options.Model = None,
    device: options.Device = "auto",
    language: options.Language = "auto",
    epochs: Annotated[int, Option(min=1, max=1_000)] = 3,
    rate: Annotated[
        float | None, Option(min=1e-9, max=0.01, help="By default 2e-5, and 3e-4 for mini.")
    ] = None,
    batch_frames: Annotated[
        int, Option(min=1, help="Frames and text tokens in a step. Fewer take less memory.")
    ] = 1_000,
) -> None:
    """Adapt a Base checkpoint to one speaker."""
    from studio.core import Studio
    from studio.train.speaker.tuning import Tuning, tune

    with progress_line() as progress:
        tuning = Tuning(data, out, speaker, language, epochs, rate, batch_frames)
        tune(Studio(model, device=device), tuning, progress, tell)
    tell(f"Wrote {out}. Speak with --model {out} --speaker {speaker.strip().lower()!r}.")
