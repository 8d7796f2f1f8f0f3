"""Views and their modifiers (PS3.16 CID 4014 and 4015), by SNOMED CT code and by the older codes."""

from pydicom import Dataset

from ..terms import is_known_view, view_of
from .tags import items, text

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
}
_VIEW_BY_CODE = {code: name for name, codes in _VIEWS.items() for code in codes}
_MODIFIER_BY_CODE = {code: name for name, codes in _MODIFIERS.items() for code in codes}


def view_in(dataset: Dataset) -> str | None:
    for item in items(dataset, "ViewCodeSequence"):
        if view := _VIEW_BY_CODE.get(text(item, "CodeValue")):
            return view
        if is_known_view(view := view_of(text(item, "CodeMeaning"))):
            return view
    return view_of(text(dataset, "ViewPosition"))


def modifiers_in(dataset: Dataset) -> list[str]:
    """The modifiers that matter to density, whether nested in the view or at the top level."""
    views = items(dataset, "ViewCodeSequence")
    codes = views + [item for holder in (dataset, *views) for item in items(holder, "ViewModifierCodeSequence")]
    return [name for code in codes if (name := _modifier(code))]


def _modifier(code: Dataset) -> str | None:
    meaning = text(code, "CodeMeaning").lower()
    by_meaning = next((name for name in _MODIFIERS if name in meaning), None)
    return _MODIFIER_BY_CODE.get(text(code, "CodeValue"), by_meaning)
