"""This package finds which words of a text a clip says, when, and what else it says."""
