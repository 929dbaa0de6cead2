"""Numbers as people type them into a setting."""

from __future__ import annotations

import re

from studio.errors import StudioError


def whole_number(typed: str, name: str) -> int:
    try:
        return int(typed)
    except ValueError:
        raise StudioError(f"{name} must be a whole number, not {typed[:40]!r}.") from None


def whole_numbers(typed: str, name: str) -> tuple[int, ...]:
    return tuple(whole_number(part, name) for part in re.findall(r"[^\s,;]+", typed))


def decimal(typed: str, name: str) -> float:
    try:
        return float(typed)
    except ValueError:
        raise StudioError(f"{name} must be a number such as 0.7, not {typed[:40]!r}.") from None
