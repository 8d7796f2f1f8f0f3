"""Pixels of any format, from stored values to a picture of tissue on black."""
