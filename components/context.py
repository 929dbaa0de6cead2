"""What every tab works with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr

from components.markup import notice
from studio.core import Studio
from studio.errors import StudioError
from studio.library.library import Library

Values = dict[Any, Any]  # by component: what an event reads, or what it changes

QUIETLY: dict[str, Any] = {"show_progress": "hidden", "concurrency_limit": None}
LATEST: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "always_last"}
IN_ORDER: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "multiple"}


@dataclass(frozen=True)
class Context:
    page: gr.Blocks
    studio: Studio
    library: Library
    served: Path  # the one folder whose files the page can fetch
    banner: gr.HTML  # which models are loaded

    def model_notice(self) -> str:
        loaded = f"Loaded: {self.studio.running or 'no model'}."
        notes = [*filter(None, [self.studio.fallback_note()]), *self.studio.device_notes]
        return notice("note" if notes else "ready", " ".join([*notes, loaded]))

    def voice_names(self) -> list[str]:
        return [voice.name for voice in self.library.voices.all()]


def explaining(status: gr.HTML, handler: Callable[..., Values]) -> Callable[..., Values]:
    """The handler, with its errors shown in `status` and the rest of the page left as it is."""

    @wraps(handler)
    def explained(*inputs: Any) -> Values:
        try:
            return {status: ""} | handler(*inputs)
        except StudioError as error:
            return {status: notice("error", str(error))}

    return explained
