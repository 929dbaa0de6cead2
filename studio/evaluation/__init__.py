"""These modules judge speech: WER, arms, blind tests, sweeps, inspection and timing."""
