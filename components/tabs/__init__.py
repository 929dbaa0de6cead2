"""Each tab lays out widgets, and passes what the visitor asks for to the studio."""
