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


def derived_seed(*facts: int | str) -> int:
    """Return a 32-bit seed: the start of the SHA-256 of the facts, written as a tuple literal."""
    return int(hashlib.sha256(str(facts).encode()).hexdigest()[:8], 16)
