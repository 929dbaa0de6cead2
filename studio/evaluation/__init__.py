"""These modules judge speech: arms, blind tests, sweeps, inspection and timing."""
