"""A reason for a person to look at an exam. Its sentence may be reworded, but a released code never changes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Code = Literal[
    "unfamiliar", "unseen_kind", "unseen_manufacturer", "unseen_scanner",
    "breasts_disagree", "views_disagree", "changed",
    "cut_off", "wrong_view", "nonstandard_view", "tiled", "implant", "paddle",
    "polarity", "on_its_side", "no_window", "screen_save", "lone_slice", "missing_slices", "impossible_size",
    "saturated",
    "lost_images", "missing_views", "grouping", "shared_id", "uncalibrated_level", "forced", "other",
]  # fmt: skip

# How the sentences begin that were stored without a code: in results by 0.1.0, and in scenes' images by 0.2.0.
_STORED_OPENINGS = {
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
    "polarity": "Its background is white",
    "no_window": r"[^(]+, so the range of the breast",
    "on_its_side": "It seems to lie on its side",
    "screen_save": "it seems to be a screen save",
    "lone_slice": "it is marked as tomosynthesis",
    "missing_slices": "slices are missing",
}


@dataclass(frozen=True)
class Reason:
    code: Code
    text: str

    @staticmethod
    def upgraded(stored: Any) -> Any:
        return {"code": code_of_stored(stored), "text": stored} if isinstance(stored, str) else stored


def as_reasons(warnings: Iterable[Reason | str]) -> tuple[Reason, ...]:
    """A caller's own sentence has the code ``other``, whatever it says."""
    return tuple(each if isinstance(each, Reason) else Reason("other", str(each)) for each in warnings)


def open_codes(codes: Iterable[str]) -> tuple[str, ...]:
    """Those that ask for a review. Stored results may have ``spans_dense``, which only means borderline."""
    return tuple(code for code in codes if code != "spans_dense")


def code_of_stored(sentence: str) -> str:
    """Only for the reader of stored documents. Everywhere else a reason gets its code where it is made."""
    return next((code for code, opening in _STORED_OPENINGS.items() if re.match(opening, sentence)), "other")
