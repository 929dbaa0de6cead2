"""In a showcase, saved voices read the same lines. It can be exported as one HTML file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from studio.core import Studio
from studio.errors import StudioError
from studio.library.voice_file import SavedVoice
from studio.pipeline.checking import check_takes, wants_check
from studio.pipeline.speaking import TakeSink, speak_takes
from studio.progress import Progress
from studio.request import Request
from studio.take import Take
from studio.templates import as_data_url, template

USUAL_LINES = ("Good morning, and thank you for coming.", "Your order is on its way.")
_MOST_TAKES = 100


@dataclass(frozen=True)
class Exhibit:
    """An exhibit holds one voice, and its take of each line."""

    voice: SavedVoice
    takes: Sequence[Take]


@dataclass
class Showcase:
    """A showcase remembers good takes, so only new lines and suspect takes are spoken again."""

    _takes: dict[tuple[SavedVoice, str, str], Take] = field(default_factory=dict)

    def read(
        self,
        studio: Studio,
        voices: Sequence[SavedVoice],
        lines: Sequence[str],
        language: str,
        progress: Progress,
        on_take: Callable[[Take], object],
        check: bool | None = None,
    ) -> list[Exhibit]:
        """Have each voice read each line. `on_take` gets each take that is new."""
        if not voices or not lines:
            raise StudioError("The showcase needs a saved voice and a line.")
        if len(voices) * len(lines) > _MOST_TAKES:
            raise StudioError(f"A showcase holds up to {_MOST_TAKES} takes: voices times lines.")
        wanted = dict.fromkeys((voice, line, language) for voice in voices for line in lines)
        check = wants_check(check)
        self._takes = {
            key: take
            for key, take in self._takes.items()
            if key in wanted and not take.judgement.suspect
        }
        if check:
            unheard = {key: take for key, take in self._takes.items() if take.words is None}
            checked = check_takes(studio, list(unheard.values()), progress)
            self._takes |= zip(unheard, checked, strict=True)
        missing = [key for key in wanted if key not in self._takes]
        model = studio.model_for("clone")
        requests = [Request(line, voice.clone(), language, model) for voice, line, _ in missing]

        def keep(index: int, take: Take) -> None:
            self._takes[missing[index]] = take
            on_take(take)

        speak_takes(studio, requests, progress, TakeSink(keep), check)
        return [Exhibit(v, [self._takes[v, line, language] for line in lines]) for v in voices]


def showcase_html(title: str, exhibits: Sequence[Exhibit]) -> str:
    """Return a page that plays offline. It never holds a voice's source recording."""
    origins = [take.origin for exhibit in exhibits for take in exhibit.takes]
    return template("showcase").render(
        title=title.strip() or "Voices",
        exhibits=exhibits,
        sound=as_data_url,
        models=sorted({origin.model for origin in origins}),
        notes=sorted({origin.about for origin in origins} - {""}),
    )
