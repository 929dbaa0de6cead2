"""This package judges whether a take ended where its text did, from its trace and no audio."""
