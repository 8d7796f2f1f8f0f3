"""Atomic and versioned files."""
