"""Sides and views, as headers and people write them."""

import re
from unicodedata import normalize

_SIDES = {"L": "L", "LT": "L", "LEFT": "L", "R": "R", "RT": "R", "RIGHT": "R"}
_VIEWS = {
    "CRANIOCAUDAL": "CC",
    "MEDIOLATERALOBLIQUE": "MLO",
    "MEDIOLATERAL": "ML",
    "MEDIALLATERAL": "ML",
    "LATEROMEDIAL": "LM",
    "LATEROMEDIALOBLIQUE": "LMO",
    "CAUDOCRANIAL": "FB",
    "CRANIOCAUDALEXAGGERATEDLATERALLY": "XCCL",
    "CRANIOCAUDALEXAGGERATEDMEDIALLY": "XCCM",
}
_ABBREVIATIONS = {*_VIEWS.values(), "XCC", "SIO", "ISO"}
_DECORATED = re.compile(rf"(?:LEFT|RIGHT|L|R)??({'|'.join(sorted({*_VIEWS, *_ABBREVIATIONS}))})(ID)?")


def side_of(text: str | None) -> str | None:
    """L or R, and ``None`` for anything else."""
    return _SIDES.get(_letters(text).removesuffix("BREAST"))


def view_of(text: str | None) -> str | None:
    """The abbreviation of a view: ``cranio-caudal``, ``L CC`` and ``CCID`` are CC. Other names are kept."""
    if match := _DECORATED.fullmatch(_letters(text)):
        return _VIEWS.get(match[1], match[1])
    name = " ".join((text or "").upper().split())
    return None if name in ("", "UNKNOWN") else name


def is_displaced_view(text: str | None) -> bool:
    """Whether a name such as MLOID marks an implant-displaced view."""
    match = _DECORATED.fullmatch(_letters(text))
    return bool(match and match[2])


def is_known_view(view: str | None) -> bool:
    return view in _ABBREVIATIONS


def _letters(text: str | None) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", text or "")).upper()
