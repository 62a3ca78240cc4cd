"""Banks as tables: our own layout, and those of other programs."""
