"""`onset voices` lists, adds, blends and deletes saved voices and their styles."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from studio.cli import options
from studio.cli.printing import tell
from studio.cli.references import StyleOption, reference

commands = typer.Typer(rich_markup_mode=None)
_Name = Annotated[str, typer.Argument(help="The voice's name, in any letter case.")]


@commands.callback(invoke_without_command=True)
def voices(context: typer.Context, as_json: options.Json = False) -> None:
    """List, add, blend and delete saved voices and their styles."""
    if context.invoked_subcommand is None:
        list_voices(as_json)


@commands.command("list")
def list_voices(as_json: options.Json = False) -> None:
    """Print each voice's name, length and cloning mode, with its styles under it."""
    from studio.library.library import Library

    saved = Library().voices.all()
    if as_json:
        print(json.dumps([voice.as_json() for voice in saved], ensure_ascii=False))
        return
    for voice in saved:
        shares = [voice.card.description] if voice.blend else []
        print(voice.name, f"{voice.seconds:.1f} s", voice.mode, *shares, sep="\t")
        for style in voice.styles:
            doubt = ", may be someone else" if style.sounds_like_another else ""
            facts = (
                f"{style.seconds:.1f} s",
                style.mode,
                f"similarity {style.similarity:.2f}{doubt}",
            )
            print(voice.name_in(style.name), *facts, sep="\t")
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
    style: StyleOption = None,
) -> None:
    """Save a recording as a voice, or as a style of one. A name that is taken is refused."""
    reference(
        file, stretch, transcript, transcribe, trust_transcript, model, device, name, as_json, style
    )


@commands.command()
def blend(
    name: Annotated[str, typer.Argument(help="A name for the new voice.")],
    first: Annotated[str, typer.Argument(help='A saved voice, or a style such as "Ann (sad)".')],
    second: Annotated[str, typer.Argument(help="Another one.")],
    weight: Annotated[float, typer.Option(help="The second voice's share, from 0 to 1.")] = 0.5,
) -> None:
    """Save a blend of two voices' x-vectors as a new voice."""
    from studio.library.library import Library

    library = Library().voices
    saved = library.add_blend(name, library.blend(first, second, weight))
    tell(f"Saved as {saved.name}: {saved.card.description}.")


@commands.command()
def delete(
    name: _Name,
    style: Annotated[
        str | None, typer.Option(metavar="NAME", help="Delete only this style of the voice.")
    ] = None,
) -> None:
    """Delete a voice with its styles, or one style. Their takes stay."""
    from studio.library.library import Library

    library = Library().voices
    voice, style = library.get_with_style(name) if style is None else (library.get(name), style)
    if style is not None:
        tell(f"Deleted {voice.name_in(library.delete_style(voice.name, style).name)}.")
        return
    library.delete(voice.name)
    styles = f", with its styles {', '.join(voice.style_names)}" if voice.styles else ""
    tell(f"Deleted {voice.name}{styles}.")
