"""The commands behind docs/validation.md. Run each from a checkout, as ``python -m experiments.NAME``."""
