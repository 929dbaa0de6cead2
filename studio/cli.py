"""The `onset` command."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from studio.errors import StudioError
from studio.postprocess.config import RuleConfig
from studio.postprocess.resolver import Verdict, judge
from studio.postprocess.trace import is_trace_file, parse_trace, trace_lines
from studio.progress import Progress
from studio.request import Clone, Design, Mode, Precision, Preset, Request, TextLayout, Voice
from studio.text.numbers import decimal

# Each command imports its heavy parts itself, so that `inspect` and `--help` answer at once.
cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FOLDER|mini",
        help="A released checkpoint such as 1.7B-Base, a hub repository, a folder, or mini.",
    ),
]
PrecisionOption = Annotated[
    Precision | None, typer.Option(help="By default int8 on a CPU, and bfloat16 on a GPU.")
]


def main() -> None:
    try:
        cli(prog_name="onset")
    except StudioError as error:
        sys.exit(str(error))


@cli.callback(invoke_without_command=True)
def page(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default 7860, or the next free one.")
    ] = None,
    model: ModelOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Onset Studio, for voice work with Qwen3-TTS. With no command, starts the page."""
    if context.invoked_subcommand is None:
        from app import serve
        from studio.core import Studio

        serve(Studio(model, precision), port)
    elif port or model or precision:
        raise StudioError(
            f"Put the options after the command: onset {context.invoked_subcommand} ..."
        )


@cli.command()
def say(
    text: Annotated[str, typer.Option(help="What to say.")],
    out: Annotated[Path, typer.Option(help="The audio file to write: .wav, .flac or .mp3.")],
    trace: Annotated[
        Path | None, typer.Option(help="Also write the take's trace, as JSON.")
    ] = None,
    model: ModelOption = None,
    language: Annotated[str, typer.Option(help="Such as English, in any letter case.")] = "auto",
    voice: Annotated[str | None, typer.Option(help="The name of a saved voice.")] = None,
    reference: Annotated[
        Path | None, typer.Option(help="A recording of the voice to clone.")
    ] = None,
    transcript: Annotated[
        str | None, typer.Option(help="What the reference says. Selects in-context cloning.")
    ] = None,
    raw_reference: Annotated[
        bool, typer.Option("--raw-reference", help="Use the reference with no preparation.")
    ] = False,
    speaker: Annotated[str | None, typer.Option(help="A preset voice.")] = None,
    describe: Annotated[
        str | None, typer.Option(help="A voice to design; with --speaker, a style instruction.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="By default a new one, which is printed.")
    ] = None,
    greedy: Annotated[
        bool, typer.Option("--greedy", help="Take the likeliest id in every codebook.")
    ] = False,
    mask_frames: Annotated[
        int | None,
        typer.Option(
            help="Opening frames in which silence is barred: 2 for x-vector clones, else 0."
        ),
    ] = None,
    postprocess: Annotated[Mode, typer.Option(help="What to do about a bad ending.")] = "trim",
    max_frames: Annotated[int | None, typer.Option(help="A hard limit, in 80 ms frames.")] = None,
    text_layout: Annotated[
        TextLayout, typer.Option(help="Give the model the text whole, or a token a frame.")
    ] = "whole",
    precision: PrecisionOption = None,
    keep: Annotated[bool, typer.Option(help="Also keep the take in the library.")] = True,
) -> None:
    """Speak a text to an audio file."""
    request = Request(
        text,
        _voice(voice, reference, transcript, raw_reference, speaker, describe),
        language,
        greedy=greedy,
        mask_frames=mask_frames,
        postprocess=postprocess,
        max_frames=max_frames,
        text_layout=text_layout,
    )
    if seed is not None:
        request = replace(request, seed=seed)

    from studio.audio import SAMPLE_RATE
    from studio.audio.files import audio_format
    from studio.core import Studio
    from studio.export import save_audio, save_trace
    from studio.library.library import Library

    audio_format(out)
    _check_destinations(out, trace, reference)
    with _progress_line() as progress:
        take = Studio(model, precision).speak(request, progress)
    kept = (
        Library().takes.add_and_tell(take)[1] if keep else ""
    )  # first, so that the take outlives a bad --out
    save_audio(take, out)
    if trace:
        save_trace(take, trace)

    seconds, onset = len(take.heard()) / SAMPLE_RATE, _onset(take.onset_ms)
    summary = f"{out}: {seconds:.2f} s by {take.origin.model}, seed {take.request.seed}, {onset}."
    verdict = take.verdict.sentence(applied=postprocess == "trim") if take.verdict else ""
    for line in filter(None, [*take.origin.notes, take.origin.about, summary, verdict, kept]):
        print(line, file=sys.stderr)


@cli.command()
def inspect(
    file: Annotated[
        Path, typer.Argument(help="A recording, a trace, or JSON Lines with one trace a line.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print each result as JSON.")] = False,
    text: Annotated[str | None, typer.Option(help="What the recording should say.")] = None,
    model: ModelOption = None,
    rule: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Change a rule's constant.")
    ] = None,
) -> None:
    """Judge a recording or traces by the postprocess rules. Traces need no model."""
    config = _rules(rule or [])
    if not is_trace_file(file):
        _inspect_recording(file, text or "", model, config, as_json)
        return
    if text is not None:
        raise StudioError('--text is for recordings; a trace has its own "text".')
    failed = False
    for number, line in trace_lines(file):
        try:
            verdict = judge(parse_trace(line), config)
        except StudioError as error:
            failed, problem = True, f"Line {number} of {file.name} is not a trace. {error}"
            print(problem, file=sys.stderr)
            if as_json:  # keep one line out for each line in
                print(json.dumps({"verdict": None, "error": problem}))
        else:
            print(json.dumps(verdict.as_json()) if as_json else _in_words(number, verdict))
            if not verdict.evidence.trace.text:  # perhaps under another key
                print(f'Line {number} has no "text", and was judged without.', file=sys.stderr)
    raise typer.Exit(int(failed))


@cli.command()
def bench(
    model: ModelOption = None,
    precision: PrecisionOption = None,
    frames: Annotated[int, typer.Option(min=1, max=30_000, help="The length of each take.")] = 63,
) -> None:
    """Time a model on this machine."""
    from studio.bench import Bench

    with _progress_line() as progress:
        lines = list(Bench(model, precision, progress).report(frames))
    print(*lines, sep="\n")


def _inspect_recording(
    file: Path, text: str, model: str | None, config: RuleConfig, as_json: bool
) -> None:
    from studio.core import Studio
    from studio.inspection import inspect_recording

    with _progress_line() as progress:
        seen = inspect_recording(Studio(model, rules=config), file, text, progress)
    verdict = seen.judgement
    if as_json:  # with the trace, so that the line can be judged again with no codec
        trace = {"text": seen.trace.text, "frame_ms": seen.trace.frame_ms, "ended": True}
        frames = {"codes": [frame.codes for frame in seen.frames], "silent": seen.trace.silent}
        print(json.dumps(verdict.as_json() | {"onset_ms": seen.onset_ms} | trace | frames))
    else:
        print(_in_words(1, verdict))
        summary = f"{file.name}: encoded by {seen.source}, {_onset(seen.onset_ms)}."
        print(summary, *verdict.limits, sep="\n", file=sys.stderr)


def _in_words(number: int, verdict: Verdict) -> str:
    return f"{number}\t{verdict.rule}\t{verdict.sentence(applied=False)}"


def _onset(onset_ms: float | None) -> str:
    return "no onset" if onset_ms is None else f"onset {onset_ms:.0f} ms"


def _rules(changes: list[str]) -> RuleConfig:
    values: dict[str, Any] = asdict(RuleConfig())
    for name, _, value in (change.partition("=") for change in changes):
        if name not in values:
            raise StudioError(f"There is no constant {name!r}; choose from {', '.join(values)}.")
        values[name] = decimal(value, name)
    return RuleConfig(**values)


def _voice(
    saved: str | None,
    reference: Path | None,
    transcript: str | None,
    raw: bool,
    speaker: str | None,
    describe: str | None,
) -> Voice | None:
    if saved is not None:
        from studio.library.library import Library

        if any(option is not None for option in (reference, transcript, speaker, describe)):
            raise StudioError(
                "--voice cannot be combined with --reference, --transcript, "
                "--speaker or --describe."
            )
        return replace(Library().voices.get(saved).clone(), raw=raw)
    if reference is not None:
        if speaker is not None or describe is not None:
            raise StudioError("--reference cannot be combined with --speaker or --describe.")
        return Clone(reference, transcript, raw)
    if transcript is not None or raw:
        raise StudioError("--transcript and --raw-reference need a --reference.")
    if speaker is not None:
        return Preset(speaker, describe or "")
    return None if describe is None else Design(describe)


def _check_destinations(out: Path, trace: Path | None, reference: Path | None) -> None:
    files = [file.resolve() for file in (out, trace, reference) if file]
    if len(set(files)) < len(files):
        raise StudioError("--out, --trace and --reference must be different files.")
    for file in filter(None, (out, trace)):
        if file.is_dir():
            raise StudioError(f"{file} is a folder, and a file name is needed.")


@contextmanager
def _progress_line() -> Iterator[Progress]:
    from rich import console, progress

    stderr = console.Console(stderr=True)
    columns = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
    hidden = not stderr.is_terminal
    with progress.Progress(*columns, console=stderr, transient=True, disable=hidden) as bars:
        steps: dict[str, progress.TaskID] = {}

        def show(step: str, share: float | None) -> None:
            if step not in steps:
                for task in bars.task_ids:
                    bars.update(task, visible=False)
                steps[step] = bars.add_task(step, total=None)
            if share is not None:
                bars.update(steps[step], total=1, completed=share)

        yield show
