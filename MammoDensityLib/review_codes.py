"""The stable code of each reason for review. A sentence may be reworded, but a released code never changes.

A reason is known by its opening words, so that the results and scenes of earlier releases get their codes too.
"""

import re

_OPENINGS = {
    "unfamiliar": "Unfamiliar image|Do not rely on the",
    "spans_dense": "The prediction set spans",
    "breasts_disagree": "The breasts disagree",
    "views_disagree": r"The views (of the \w+ breast )?disagree",
    "implant": "An implant is present",
    "nonstandard_view": r"[^(]+ is not a standard view",
    "unseen_manufacturer": "The site profile saw no image known to be from",
    "unseen_kind": "The site profile saw no image|The model was trained on no",
    "uncalibrated_level": "The (BI-RADS set|VAS interval) is uncalibrated",
    "forced": "It was analysed on request",
    "polarity": "Its background is white|Its raw signal runs",
    "lost_images": "Images were lost",
    "grouping": "The images may not be one exam",
    "cut_off": "The breast runs off the image",
    "wrong_view": "It is labelled",
    "no_window": r"[^(]+, so the range of the breast",
    "tiled": "It is one tile",
    "screen_save": "It seems to be a screen save",
    "lone_slice": "It is marked as tomosynthesis",
    "missing_slices": "Slices are missing",
    "carried_over": "Carried over from release",
    "on_its_side": "It seems to lie on its side",
}
_REASON = re.compile("|".join(f"(?P<{code}>{opening})" for code, opening in _OPENINGS.items()))

OTHER = "other"
"""For a warning that a caller put on a ``Mammogram``."""


def code_of(reason: str) -> str:
    match = _REASON.match(reason)
    return match.lastgroup if match and match.lastgroup else OTHER
