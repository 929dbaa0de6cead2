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
    """From a name in any letter case, or a code such as de or en-GB. Others stay as typed."""
    name = typed.strip().lower()
    return name if name in (*CODES, "auto") else _NAMES.get(re.split("[-_]", name)[0], typed)
