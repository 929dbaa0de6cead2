"""This package checks, normalises, splits and measures a text before it is spoken."""
