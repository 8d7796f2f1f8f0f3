"""From tables to checked, cached and split images."""
