"""This module maps the models' languages between their names and their ISO 639-1 codes."""

import re

CODES = {
    "chinese": "zh",
    "english": "en",
    "french": "fr",
    "german": "de",
    "italian": "it",
    "japanese": "ja",
    "korean": "ko",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
}
_NAMES = {code: name for name, code in CODES.items()}


def language_name(typed: str) -> str:
    """Resolve a name in any letter case, or a code such as de or en-GB. Others stay as typed."""
    name = typed.strip().lower()
    return name if name in (*CODES, "auto") else _NAMES.get(re.split("[-_]", name)[0], typed)
