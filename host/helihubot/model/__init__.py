"""The integer model, its file, and its export for the board."""
