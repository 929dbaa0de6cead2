"""Adapts a Base checkpoint to one speaker."""
