"""Views and their modifiers (PS3.16 CID 4014 and 4015), by SNOMED CT code and by the older codes."""

import re

from pydicom import Dataset

from ..terms import is_known_view, view_of
from .tags import items, term, text

SPECIMEN = "SPECIMEN"
DISPLACED = "implant displaced"

_VIEWS = {
    "CC": ("399162004", "R-10242"),
    "MLO": ("399368009", "R-10226"),
    "ML": ("399260004", "R-10224"),
    "LM": ("399352003", "R-10228"),
    "LMO": ("399099002", "R-10230"),
    "FB": ("399196006", "R-10244"),
    "SIO": ("399188001", "R-102D0"),
    "ISO": ("441555000", "R-40AAA"),
    "XCC": ("399265009", "R-102CF"),
    "XCCL": ("399192008", "R-1024A", "Y-X1770"),
    "XCCM": ("399101009", "R-1024B", "Y-X1771"),
    SPECIMEN: ("127457009", "G-8310"),
}
_MODIFIERS = {
    DISPLACED: ("399209000", "R-102D5"),
    "spot compression": ("399055006", "R-102D7"),
    "magnification": ("399163009", "R-102D6"),
    "cleavage": ("399161006", "R-102D2"),
    "tangential": ("399110001", "R-102C2"),
    "axillary tail": ("399011000", "R-102D1"),
    "rolled": ("399197002", "R-102D3", "399226006", "R-102D4", "414493004", "R-102CA", "415670009", "R-102C9"),
    "anterior compression": ("441752004", "P2-00161"),
    "axillary tissue": ("442580003", "R-40AB2"),
    "infra-mammary fold": ("442593008", "R-40ABE"),
    "nipple in profile": ("442581004", "R-40AB3"),
}
# As words, and as the letters of the ACR's labels, such as LMCC, RCCRL and MLOID.
_SPELLINGS = {
    DISPLACED: ("(?:IMPLANT)?DISPLACED|EKLUND", "ID"),
    "spot compression": ("SPOT(?:COMPRESSION)?", "SPT|S"),
    "magnification": ("MAGNIF(?:ICATION|IED)", "MAG|M"),
    "cleavage": ("CLEAVAGE|VALLEY", "CV"),
    "tangential": ("TANGENTIAL", "TAN"),
    "axillary tail": ("AXILLARYTAIL|CLEOPATRA", "AT"),
    "rolled": ("ROLL(?:ED)?(?:LATERAL|MEDIAL|SUPERIOR|INFERIOR)?", "R[LMSI]"),
    "anterior compression": ("ANTERIORCOMPRESSION", "AC"),
    "axillary tissue": ("AXILLARYTISSUE|AXILLA(?!RY)", "AX"),
    "infra-mammary fold": ("INFRAMAMMARY(?:FOLD)?", "IMF"),
    "nipple in profile": ("NIPPLEINPROFILE", "NP"),
}
_WORDS = "|".join(words for words, _ in _SPELLINGS.values())
_MODIFIER = "|".join([_WORDS, *(letters for _, letters in _SPELLINGS.values())])
_SIDE = "(?:LEFT|RIGHT|LT|RT|L|R)??"
_VIEW = "|".join(sorted(_VIEWS, key=len, reverse=True))
_LABEL = re.compile(
    rf"{_SIDE}(?P<before>(?:{_WORDS}|SPT|MAG|M|S)*?){_SIDE}(?P<view>{_VIEW})(?!S$)(?P<after>(?:{_MODIFIER})*)"
)
# Without a view, RL is the right lateral view of general radiography, and single letters may be anything.
_BARE_LABEL = re.compile(rf"{_SIDE}(?P<before>(?:{_WORDS}|SPT|MAG|CV|TAN|AT|AX|IMF)+)(?P<after>)")
_KIND_OF_IMAGE = re.compile(r"\b([CS].?VIEW|INTELLIGENT 2D|BREAST TOMO|TOMO|COMBO).*|[^A-Z]")
_VIEW_BY_CODE = {code: name for name, codes in _VIEWS.items() for code in codes}
_MODIFIER_BY_CODE = {code: name for name, codes in _MODIFIERS.items() for code in codes}


def view_in(dataset: Dataset) -> str | None:
    for item in items(dataset, "ViewCodeSequence"):
        if view := _VIEW_BY_CODE.get(text(item, "CodeValue")):
            return view
        if is_known_view(view := view_of(text(item, "CodeMeaning"))):
            return view
        if SPECIMEN in term(item, "CodeMeaning"):
            return SPECIMEN
    label = _LABEL.fullmatch(_letters(dataset, "ViewPosition"))
    return label["view"] if label else view_of(text(dataset, "ViewPosition"))


def modifiers_in(dataset: Dataset) -> list[str]:
    """The modifiers, whether nested in the view, at the top level, or in a description that is only the view's label.

    A longer description names the visit, such as "diagnostic with spot views", and holds for its whole views too.
    """
    views = items(dataset, "ViewCodeSequence")
    codes = views + [item for holder in (dataset, *views) for item in items(holder, "ViewModifierCodeSequence")]
    labels = [
        _LABEL.fullmatch(_letters(dataset, name)) for name in ("ViewPosition", "SeriesDescription", "ProtocolName")
    ]
    labels.append(_BARE_LABEL.fullmatch(_letters(dataset, "ViewPosition")))
    written = [
        part for label in labels if label for part in re.findall(_MODIFIER, f"{label['before']} {label['after']}")
    ]
    return list(dict.fromkeys(filter(None, [*map(_coded, codes), *map(_spelt, written)])))


def _coded(code: Dataset) -> str | None:
    meaning = re.search(rf"{_WORDS}|^(?:{_MODIFIER})$", _letters(code, "CodeMeaning"))
    return _MODIFIER_BY_CODE.get(text(code, "CodeValue")) or (_spelt(meaning[0]) if meaning else None)


def _spelt(part: str) -> str:
    return next(name for name, spellings in _SPELLINGS.items() if re.fullmatch("|".join(spellings), part))


def _letters(dataset: Dataset, keyword: str) -> str:
    return _KIND_OF_IMAGE.sub("", term(dataset, keyword)[:64])
