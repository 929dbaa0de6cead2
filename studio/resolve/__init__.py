"""A request is resolved here, once: its model is chosen, its voice read and its defaults set."""
