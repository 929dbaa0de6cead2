"""Setting takes against each other: arms, blind tests and their statistics."""
