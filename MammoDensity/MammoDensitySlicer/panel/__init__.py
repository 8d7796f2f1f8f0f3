"""The module's panel. It shows and asks; the work is in the logic."""
