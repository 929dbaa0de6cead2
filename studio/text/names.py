"""Names for things: when two spellings are one, and a name made from a thing's facts."""

import hashlib
import unicodedata


def folded(text: str) -> str:
    """Equal for spellings that people take to be the same."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
