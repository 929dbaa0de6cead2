"""Each visitor has a draft of a showcase, which the showcase's widgets share."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from components.markup import render
from components.served import ServedFiles, download
from components.state.desk import Kept, Unsaved
from studio.library.showcase import Exhibit, Showcase


@dataclass
class Draft:
    """A draft holds the showcase that is being edited, and the file that was last downloaded."""

    showcase: Showcase = field(default_factory=Showcase)
    # A voice that was taken out comes back with its readings. These are by folded name.
    set_aside: dict[str, Exhibit] = field(default_factory=dict)
    files: Unsaved[ServedFiles | None] = None

    def offer(self, served: Path, stem: str, suffix: str, content: bytes) -> str:
        """Return markup that has the browser save a file with this content."""
        self.files = ServedFiles(served)
        return download(self.files.holding(stem, suffix, content))


DRAFT = Kept("showcase", Draft)


def question(text: str, yes: str, action: str, **answers: object) -> str:
    """Render a question. Its `yes` button sends the action again, with these answers."""
    return render("showcase.question", text=text, yes=yes, action=action, answers=answers)
