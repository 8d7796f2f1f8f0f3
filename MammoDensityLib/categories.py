"""The BI-RADS density categories and the words that every display shares. In arrays, a-d are 0-3."""

CATEGORIES = ("a", "b", "c", "d")
FIRST_DENSE = 2

WORDING = {
    "a": "almost entirely fatty",
    "b": "scattered areas of fibroglandular density",
    "c": "heterogeneously dense",
    "d": "extremely dense",
}

PRODUCT = "MammoDensity"
RESEARCH_ONLY = "Research use only. Not a medical device."
VAS_SOURCE_WORDING = {
    "categories": "derived from BI-RADS categories; no VAS reader has validated it",
    "readers": "fitted to VAS readers' scores",
}


def calibration_wording(calibrated_on: str | None) -> str:
    return f"calibrated on {calibrated_on}" if calibrated_on else "not calibrated: the level is only nominal"


def unfamiliar_wording(count: int, total: int) -> str:
    """What stands ahead of the numbers when ``count`` of an exam's ``total`` images are unfamiliar."""
    if count == total:
        return "unlike the training data: do not rely on these numbers"
    return f"{count} of {total} images unlike the training data, and left out of these numbers"
