"""Saved takes, voices and votes: an SQLite index beside plain files, in the data folder."""
