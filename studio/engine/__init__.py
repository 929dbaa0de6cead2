"""The engine turns requests into frames and audio. `decode.py` is the place to start reading."""
