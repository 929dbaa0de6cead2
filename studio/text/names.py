"""When two spellings are one name."""

import unicodedata


def folded(text: str) -> str:
    """Equal for spellings that people take to be the same."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
