"""This package holds the networks, and finds and loads the checkpoint files that fill them."""
