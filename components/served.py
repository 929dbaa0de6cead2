"""This module keeps files for the page to fetch, for as long as someone's page holds them."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from components.markup import render
from studio.audio import Samples
from studio.audio.encoding import encode_audio
from studio.errors import StudioError
from studio.paths import write_or_explain


class ServedFiles:
    """These files lie in a temporary folder, which is removed when this object is dropped."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._folder = TemporaryDirectory(dir=root, ignore_cleanup_errors=True)

    def file(self, stem: str, suffix: str, write: Callable[[Path], object]) -> Path:
        """Return a file, and call `write` to make it only if it is not there yet."""
        if not (file := self.path(stem, suffix)).exists():
            write(file)
        return file

    def path(self, stem: str, suffix: str) -> Path:
        """Return a safe path in the folder. The stem may be anything that a user typed."""
        if not re.fullmatch(r"\.[a-z\d-]+", suffix):  # The suffix comes from the browser.
            raise StudioError(f"There is no kind of file {suffix[:20]!r}.")
        safe = re.sub(r"[^\w.-]+", "-", stem).strip(".-")[-60:] or "onset"
        return Path(self._folder.name, safe + suffix)

    def holding(self, stem: str, suffix: str, content: bytes) -> Path:
        """Return a file with this content, unless one of that name is already there."""
        return self.file(stem, suffix, lambda file: write_or_explain(file, content))

    def sound(self, stem: str, audio: Callable[[], Samples], synthetic: bool = True) -> str:
        """Return the URL of a WAV file, and call `audio` only if it has to be written."""

        def write(file: Path) -> None:
            write_or_explain(file, encode_audio(audio(), "WAV", synthetic))

        return url_of(self.file(stem, ".wav", write))


def url_of(file: Path) -> str:
    """Return the relative URL at which Gradio serves a file."""
    return f"gradio_api/file={quote(file.as_posix())}"


def download(file: Path) -> str:
    """Return markup that makes the browser save the file once, when it arrives."""
    return render("parts.download", url=url_of(file), once=secrets.token_hex(8))
