"""These functions say when two spellings are one name, and make ids and seeds from facts."""

import hashlib
import json
import unicodedata


def folded(text: str) -> str:
    """Return a form that is equal for spellings which people take to be the same."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def stable_id(facts: object) -> str:
    """Return an id that may be stored. It hashes plain JSON, so no name in the code shapes it."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]


def literal_id(*values: object) -> str:
    """Return the hash of a tuple literal, which may hold only numbers, text, bytes and lists."""
    return hashlib.sha256(str(values).encode()).hexdigest()[:32]


def derived_seed(*facts: int | str) -> int:
    """Return a 32-bit seed that depends on these facts alone."""
    return int(literal_id(*facts)[:8], 16)
