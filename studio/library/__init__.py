"""The library keeps takes, voices, readings and votes, as plain files and an SQLite index."""
