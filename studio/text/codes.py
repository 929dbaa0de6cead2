"""The models' languages, by name and by code."""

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
    """In lower case, and from a code such as de or en-GB too."""
    name = typed.strip().lower()
    return _NAMES.get(re.split("[-_]", name)[0], name)
