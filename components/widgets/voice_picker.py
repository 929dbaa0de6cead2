"""A voice picker lists the saved voices, each with its styles under it."""

from __future__ import annotations

from typing import Any

import gradio as gr

from components.markup import notice
from studio.errors import StudioError
from studio.library.saved_voice import SavedClip
from studio.library.voices import Voices
from studio.request import Blend, Clone, clones_in, is_by_x_vector


class VoicePicker:
    """The picker's box holds a name such as "Ann", or "Ann (sad)" for one of her styles."""

    def __init__(self, voices: Voices, label: str, blends: bool = True, **look: Any) -> None:
        """Without `blends`, it leaves out the voices that are blends."""
        self._voices = voices
        self._blends = blends
        self.box = gr.Dropdown([], label=label, allow_custom_value=True, **look)

    def names(self) -> list[str]:
        """List its choices."""
        voices = [voice for voice in self._voices.all() if self._blends or not voice.blend]
        return [voice.name_in(style) for voice in voices for style in (None, *voice.style_names)]

    def offer(self, chosen: str | None, usual: str | None = None) -> tuple[dict[str, Any], str]:
        """Return an update of the box, and any notice. If it is empty, it gets the `usual` name.

        A voice that was deleted stays in its box, since any other would be a silent swap.
        """
        names = self.names()
        if not chosen:
            return gr.update(choices=names, value=usual or next(iter(names), None)), ""
        return gr.update(choices=names), self._warning(chosen)

    def _warning(self, chosen: str) -> str:
        if (found := self._voices.find_with_style(chosen)) is None:
            words = f"There is no longer a saved voice named {chosen}; pick another."
            return notice("warning", words)
        voice, name = found
        try:
            style = None if name is None else voice.get_style(name)
        except StudioError as error:
            return notice("warning", str(error))
        if style and style.sounds_like_another:
            return notice("note", f"{chosen}: {style.closeness}")
        return ""

    def clip(self, chosen: str) -> SavedClip:
        """Return the voice or the style of this name."""
        voice, style = self._voices.get_with_style(chosen)
        return voice if style is None else voice.get_style(style)

    def voice(self, chosen: str | None, in_context: bool | None) -> Clone | Blend:
        """Return the voice for a request."""
        voice, style = self._voices.get_with_style(chosen or "")
        return voice.clone(in_context, style)

    def name_of(self, voice: Clone | Blend) -> str | None:
        """Return the choice that a kept take's voice came from, unless that has since changed."""
        name = voice.name if isinstance(voice, Blend) else voice.clip_name
        try:
            saved = self.voice(name, in_context=not is_by_x_vector(voice))
        except StudioError:
            return None
        return name if _sound_of(saved) == _sound_of(voice) else None

    def showing(self, name: str) -> dict[str, Any]:
        """Return the update that picks this name."""
        return gr.update(choices=self.names(), value=name)


def _sound_of(voice: Clone | Blend) -> object:
    weight = voice.weight if isinstance(voice, Blend) else None
    return [(clone.clip, clone.transcript) for clone in clones_in(voice)], weight
