"""Errors whose text is written for the user. Front ends show them without a traceback."""


class MammoDensityError(Exception):
    """Bad input or a missing resource; the message names the cause and what to do."""


class UnusableImageError(MammoDensityError):
    """One file cannot be analysed; the message is its reason in ``skipped``."""
