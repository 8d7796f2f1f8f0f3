"""Sides, views and IDs, as headers and people write them."""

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
_VIEW = "|".join(sorted({*_VIEWS, *_ABBREVIATIONS}))
_DECORATED = re.compile(rf"(LEFT|RIGHT|LT|RT|L|R)??(?:BREAST)?({_VIEW})(ID)?")
_PLACEHOLDER = re.compile(
    r"(PATIENT|PAT|SUBJECT)?(ID|NAME)?"
    r"(|0+|X{2,}|9{6,}|ANON(YM(OUS|I[SZ]ED?|E)?)?|(DE|UN)(IDENTIFIED|NAMED|KNOWN|DEFINED)|DEID|UNK|REMOVED|REDACTED|DELETED"
    r"|MASKED|HIDDEN|BLINDED|WITHHELD|MISSING|EMPTY|BLANK|DUMMY|DEFAULT|NO(NE|ID|NAME|VALUE)|NOT(AVAILABLE|KNOWN)|NULL|NAN?|TBD)"
    r"(ANON(YMOUS)?|PATIENT|SUBJECT)?(ID|NAME)?"
)


def is_placeholder(text: str) -> bool:
    """What anonymisers and people write in the place of an ID or a name."""
    return bool(_PLACEHOLDER.fullmatch(_letters(text)))


def side_of(text: str | None) -> str | None:
    """L or R, and ``None`` for anything else."""
    return _SIDES.get(_letters(text).removesuffix("BREAST"))


def view_of(text: str | None) -> str | None:
    """The abbreviation of a view: ``cranio-caudal``, ``L CC`` and ``CCID`` are CC. Other names are kept."""
    if match := _label(text):
        return _VIEWS.get(match[2], match[2])
    name = " ".join((text or "").upper().split())
    return None if name in ("", "UNKNOWN") else name


def is_displaced_view(text: str | None) -> bool:
    """Whether a name such as MLOID marks an implant-displaced view."""
    match = _label(text)
    return bool(match and match[3])


def side_in_view(text: str | None) -> str | None:
    """The side in a view's name, such as ``lmlo`` or ``CC right``."""
    match = _label(text)
    return side_of(match[1]) if match else None


def side_and_view_in(description: str) -> tuple[str | None, str | None]:
    """What a longer text says, such as "Mammo LEFT CC", if it names only one. A single letter counts beside a view."""
    words = re.findall(r"[^\W_]+", description.upper())
    labels = [match for word in words if (match := _DECORATED.fullmatch(word))]
    views = {_VIEWS.get(match[2], match[2]) for match in labels}
    sides = {side_of(word) for word in words if len(word) > 1 or labels} | {side_of(match[1]) for match in labels}
    sides = set() if any(word.startswith(("BILAT", "BOTH")) for word in words) else sides - {None}
    return sides.pop() if len(sides) == 1 else None, views.pop() if len(views) == 1 else None


def is_known_view(view: str | None) -> bool:
    return view in _ABBREVIATIONS


def _label(text: str | None) -> re.Match[str] | None:
    """A side after the view needs a separator, since XCCL is a view."""
    *words, last = re.findall(r"[^\W_]+", text or "") or [""]
    return _DECORATED.fullmatch(_letters(last + "".join(words) if words and side_of(last) else text))


def _letters(text: str | None) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", text or "")).upper()
