"""This module reads text files in the Unicode encodings that editors save."""

from __future__ import annotations

import json
from pathlib import Path

from studio.errors import StudioError


def read_text(file: Path, max_bytes: int) -> str:
    """Read a file or pipe in UTF-8, UTF-16 or UTF-32, and refuse one over `max_bytes`."""
    try:
        with file.open("rb") as stream:  # a pipe has no size until it is read
            content = (
                b"" if (size := file.stat().st_size) > max_bytes else stream.read(max_bytes + 1)
            )
        if max(size, len(content)) > max_bytes:
            raise StudioError(f"{file.name} is over the limit of {max_bytes / 1e6:,g} MB.")
        return content.decode(json.detect_encoding(content))  # UTF-8, or what its BOM says
    except OSError as error:
        raise StudioError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise StudioError(f"{file.name} is not plain text in UTF-8; save it as that.") from None


def transcript_beside(clip: Path) -> str | None:
    """Return the transcript in a .normalized.txt, .txt or .lab file named like the clip, if any."""
    for file in (clip.with_suffix(suffix) for suffix in (".normalized.txt", ".txt", ".lab")):
        if file.is_file() and (words := " ".join(read_text(file, 100_000).split())):
            return words
    return None
