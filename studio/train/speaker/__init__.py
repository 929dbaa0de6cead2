"""This package fine-tunes a Base checkpoint on one speaker."""
