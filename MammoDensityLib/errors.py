"""Errors whose text is written for the user. Front ends show them without a traceback.

Advice that names a flag goes into a last sentence that opens "On the command line,". Slicer's panel leaves that out.
"""


class MammoDensityError(Exception):
    """Bad input or a missing resource; the message names the cause and what to do."""


class UnusableImageError(MammoDensityError):
    """One file cannot be analysed; the message is its reason in ``skipped``."""


class DownloadError(MammoDensityError):
    """A model's published weights could not be fetched. Each front end has its own way around that."""
