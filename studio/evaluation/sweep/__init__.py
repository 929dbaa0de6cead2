"""A sweep speaks many takes over a grid of settings, measures them, and reports on them."""
