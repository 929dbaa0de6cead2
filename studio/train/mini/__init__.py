"""This package holds the recipe that pretrains `mini`, the bundled checkpoint."""
