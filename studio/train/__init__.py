"""This package trains checkpoints with the engine's own modules."""
