"""What Excel shows for a number under a format such as ``"A"000`` or ``000-00-0000`` (ECMA-376, 18.8.31)."""

import operator
import re
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|E[+-]|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+\.?\d*)\]")
_COMPARE = {
    "<=": operator.le,
    ">=": operator.ge,
    "<>": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_PADDING = {"0": "0", "#": "", "?": " "}
_PLAIN_WHOLE_NUMBER = re.compile(r"(0|[1-9][\d,]*)(\.0*)?")

Section = tuple[str, ...]


def is_percentage(code: str) -> bool:
    return any("%" in section for section in _sections(code))


def show_number(digits: str, code: str) -> str:
    """``digits`` is the number written out. A format that would hide or round any of it is passed over, so that
    two numbers never become one identifier; so is one that only groups thousands or adds ``.00``.
    """
    if not re.fullmatch(r"\d+(\.\d+)?", digits):
        return digits
    shown = _show(digits, _section_for(float(digits), _sections(code)))
    return digits if not shown or _PLAIN_WHOLE_NUMBER.fullmatch(shown) else shown


def show_text(text: str, code: str) -> str:
    section = _sections(code)[-1]
    return "".join(text if token == "@" else _literal(token) for token in section).strip() if "@" in section else text


@lru_cache(maxsize=1024)
def _sections(code: str) -> tuple[Section, ...]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append("General" if token.casefold() == "general" else token)
    return tuple(map(tuple, sections))


def _section_for(value: float, sections: tuple[Section, ...]) -> Section:
    conditions = [next(filter(None, map(_CONDITION.fullmatch, section)), None) for section in sections]
    if not any(conditions):
        return sections[2 if value == 0 and len(sections) > 2 else 0]
    for section, condition in zip(sections, conditions, strict=True):
        if condition is None or _COMPARE[condition[1]](value, float(condition[2])):
            return section
    return ()


def _show(digits: str, section: Section) -> str | None:
    if "General" in section or "@" in section:
        return "".join(digits if token in ("General", "@") else _literal(token) for token in section).strip()
    whole, _, fraction = digits.partition(".")
    point = section.index(".") if "." in section else len(section)
    before, after = section[:point], section[point:]
    scientific = any(token.upper() in ("E+", "E-") for token in section)
    ratio = "/" in section and "?" in section
    if scientific or ratio or not _places(before) or len(fraction) > _places(after):
        return None
    whole = f"{int(whole):,}" if "," in before else whole
    left = _fill(before[::-1], whole.lstrip("0")[::-1])[::-1]
    return "".join(left + _fill(after, fraction, backwards=False)).strip()


def _fill(tokens: Section, digits: str, backwards: bool = True) -> list[str]:
    """A digit for each placeholder, from the decimal point outwards. The outermost takes all that are left."""
    parts, places = [], _places(tokens)
    for token in tokens:
        if token in _PADDING:
            places -= 1
            taken, digits = (digits[:1], digits[1:]) if places else (digits, "")
            parts.append((taken[::-1] if backwards else taken) or _PADDING[token])
        elif token != ",":
            parts.append(_literal(token))
    return parts


def _places(tokens: Section) -> int:
    return sum(token in _PADDING for token in tokens)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency or other text, with its locale
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": "", "[": ""}.get(token[0], token)
