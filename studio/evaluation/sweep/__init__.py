"""Many takes over a grid of settings, measured and reported."""
