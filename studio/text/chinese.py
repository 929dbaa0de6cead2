"""Simplified and Traditional characters, between which Whisper chooses at random."""

from __future__ import annotations

from functools import cache
from typing import Any

import regex

_HAN = regex.compile(r"\p{Han}")
_NOT_CHINESE = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}]")


def in_script_of(heard: str, text: str = "") -> str:
    """Chinese in Simplified characters, unless `text` is Traditional. Other languages stay."""
    if _NOT_CHINESE.search(heard + text) or not _HAN.search(heard):
        return heard
    is_traditional = _converter("t2s").convert(text) != text
    return _converter("s2t" if is_traditional else "t2s").convert(heard)


@cache
def _converter(direction: str) -> Any:
    from opencc import OpenCC

    return OpenCC(direction)
