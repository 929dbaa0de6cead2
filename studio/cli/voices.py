"""`onset voices` lists, adds and deletes saved voices."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from studio.cli import options
from studio.cli.printing import tell
from studio.cli.references import reference

commands = typer.Typer(rich_markup_mode=None)
_Name = Annotated[str, typer.Argument(help="The voice's name, in any letter case.")]


@commands.callback(invoke_without_command=True)
def voices(context: typer.Context, as_json: options.Json = False) -> None:
    """List, add and delete saved voices."""
    if context.invoked_subcommand is None:
        list_voices(as_json)


@commands.command("list")
def list_voices(as_json: options.Json = False) -> None:
    """Print each voice's name, length and cloning mode."""
    from studio.library.library import Library

    saved = Library().voices.all()
    if as_json:
        print(json.dumps([voice.as_json() for voice in saved], ensure_ascii=False))
        return
    for voice in saved:
        mode = "in context" if voice.card.in_context else "x-vector"
        print(f"{voice.name}\t{voice.seconds:.1f} s\t{mode}")
    tell("" if saved else "No voice has been saved yet.")


@commands.command()
def add(
    name: _Name,
    file: options.Recording,
    stretch: options.Stretch = None,
    transcript: options.Transcript = None,
    transcribe: options.Transcribe = False,
    trust_transcript: options.TrustTranscript = False,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Save a recording as a voice. A name that is taken is refused."""
    reference(file, stretch, transcript, transcribe, trust_transcript, model, device, name, as_json)


@commands.command()
def delete(name: _Name) -> None:
    """Delete a voice. Its takes stay."""
    from studio.library.library import Library

    tell(f"Deleted {Library().voices.delete(name).name}.")
