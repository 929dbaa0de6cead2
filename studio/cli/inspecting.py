"""This module implements `onset inspect`."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from studio.cli import options
from studio.cli.printing import onset_words, progress_line
from studio.errors import StudioError
from studio.postprocess.config import RuleConfig
from studio.postprocess.resolver import Verdict, judge
from studio.text.codes import CODES, language_name
from studio.text.numbers import decimal

if TYPE_CHECKING:
    from studio.evaluation.inspection import Inspected


def inspect(
    file: Annotated[
        Path, typer.Argument(help="A recording, a trace, or JSON Lines with one trace a line.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print each result as JSON.")] = False,
    text: Annotated[str | None, typer.Option(help="What the recording should say.")] = None,
    check: options.Check = None,
    language: options.Language = "auto",
    model: options.Model = None,
    device: options.Device = "auto",
    rule: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Change a rule's constant.")
    ] = None,
) -> None:
    """Judge a recording or traces by the postprocess rules. Traces need no model."""
    # This is imported late so that other commands do not wait for pydantic.
    from studio.postprocess.trace_file import is_trace_file, parse_trace, trace_lines

    config = _rules(rule or [])
    if not is_trace_file(file):
        from studio.core import Studio
        from studio.evaluation.inspection import inspect_recording

        if (language := language_name(language)) not in (*CODES, "auto"):
            raise StudioError(f"There is no language {language!r}; choose from {', '.join(CODES)}.")
        studio = Studio(model, rules=config, device=device)
        with progress_line() as progress:
            inspected = inspect_recording(studio, file, text or "", progress, check, language)
        _print_recording(inspected, as_json)
        return
    if text is not None:
        raise StudioError('--text is for recordings; a trace has its own "text".')
    failed = False
    for number, line in trace_lines(file):
        try:
            verdict = judge(parse_trace(line), config)
        except StudioError as error:
            failed = True
            problem = f"Line {number} of {file.name} is not a trace. {error}"
            print(problem, file=sys.stderr)
            if as_json:  # keep one line out for each line in
                print(json.dumps({"verdict": None, "error": problem}))
        else:
            print(json.dumps(verdict.as_json()) if as_json else _in_words(number, verdict))
            if not verdict.evidence.trace.text:  # the text may be under another key
                print(f'Line {number} has no "text", and was judged without.', file=sys.stderr)
    raise typer.Exit(int(failed))


def _print_recording(inspected: Inspected, as_json: bool) -> None:
    verdict = inspected.judgement
    if as_json:  # the trace is included, so that the line can be judged again with no codec
        trace = {"text": inspected.trace.text, "frame_ms": inspected.trace.frame_ms, "ended": True}
        frames = {
            "codes": [frame.codes for frame in inspected.frames],
            "silent": inspected.trace.silent,
        }
        starts = {"onset_ms": inspected.onset_ms, "speech_start_ms": inspected.speech_start_ms}
        print(json.dumps(verdict.as_json() | starts | trace | frames))
    else:
        print(1, verdict.rule, verdict.sentence(applied=False), sep="\t")
        onset = onset_words(inspected.onset_ms)
        summary = f"{inspected.name}: encoded by {inspected.source}, {onset}."
        print(summary, *inspected.losses, *verdict.limits, sep="\n", file=sys.stderr)


def _in_words(number: int, verdict: Verdict) -> str:
    return f"{number}\t{verdict.rule}\t{verdict.explanation()}"


def _rules(changes: list[str]) -> RuleConfig:
    values: dict[str, Any] = asdict(RuleConfig())
    for name, _, value in (change.partition("=") for change in changes):
        if name not in values:
            raise StudioError(f"There is no constant {name!r}; choose from {', '.join(values)}.")
        values[name] = decimal(value, name)
    return RuleConfig(**values)
