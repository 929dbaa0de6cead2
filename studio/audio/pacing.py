"""The chunks in which a take is decoded, and how long a listener must wait to hear no gap."""

from __future__ import annotations

from studio.audio import FRAME_MS

_LONGEST_CHUNK = 16


def chunk_after(frames: int) -> int:
    """The first chunk is one frame, for early sound, and each next one doubles, to be cheap."""
    return min(frames + 1, _LONGEST_CHUNK)


def playback_delay_ms(frames: int, played: int, expected_frames: int, ms_per_frame: float) -> float:
    """With `frames` at hand: the wait after which every later chunk arrives before it is due."""
    delay, start = 0.0, frames
    while start < expected_frames:
        end = start + chunk_after(start)
        delay, start = max(delay, (end - frames) * ms_per_frame - (start - played) * FRAME_MS), end
    return delay
