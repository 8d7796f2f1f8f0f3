"""The breast composition in a radiologist's report, in the words of the fourth and fifth editions of BI-RADS."""

import re
from unicodedata import normalize

_WORDING = (
    r"(almost entirely|entirely|predominantly|mostly|largely) (composed of |replaced by )?fat(ty)?"
    r"|fat(ty)? replaced|breasts? (tissue |parenchyma )?(is|are) fatty",
    r"scattered (areas of )?fibro ?glandular",
    r"heterogen[eo]+usly (dense|(to|or) (?=extremely dense))",
    r"extremely dense",
)
_OF_A_LESION = r"(?! (\w+ )?(mass|masses|nodules?|lesions?|calcifications?|lymph|nodes?|hilum)\b)"
_PHRASES = [re.compile(rf"\b({words})\b{_OF_A_LESION}") for words in _WORDING]
# A number counts only after the word density or composition: "ACR 2" and "BI-RADS 2" may be the assessment.
_NAMED = r"\b(breast|tissue|parenchymal|mammographic|acr|bi ?rads)"
_KIND = r"(category|cat|type|class|grade|pattern|score)"
_BETWEEN = rf"(\W*\b(is|acr|bi ?rads|{_KIND})\b)*[\s:=(.]*"
_ENDS = r"(?= *($|[\n,;:)(]|\.(?!\d))| +(almost|scattered|heterogen|extremely|the breast|there are))"
_CODES = [
    re.compile(rf"{opening}{_BETWEEN}\b(?P<code>{codes})( ?(/|to|or) ?(?P<other>{codes}))?{_ENDS}", re.M)
    for opening, codes in (
        (rf"({_NAMED} density|composition|(^|[.;] *)density|density {_KIND})", "[a-d1-4]"),
        (r"\bacr", "[a-d]"),
    )
]
_NOT_NOW = re.compile(r"\b(not|no longer|previously|formerly|if|whether)\b(?!.*\b(now|but)\b)( +\w+){0,4} *$")


def densities_in(report: str) -> set[int]:
    """Every category, 0-3 for a-d, that the text gives the breasts. What it denies, or says of the past, is none."""
    text = re.sub(r"(?<=\w)-(?=[a-z]{2})", " ", normalize("NFKC", report).casefold())
    flowing = " ".join(text.split())
    found = {
        density
        for density, phrase in enumerate(_PHRASES)
        for match in phrase.finditer(flowing)
        if not _NOT_NOW.search(flowing[max(match.start() - 80, 0) : match.start()])
    }
    text = re.sub(r"[^\S\n]+", " ", re.sub(r"(?<=\b[a-d1-4]) ?[-\u2013] ?(?=[a-d1-4]\b)", "/", text))
    text = re.sub(r" [-\u2013\u2014] ", " ", text)
    codes = (code for pattern in _CODES for match in pattern.finditer(text) for code in match.group("code", "other"))
    return found | {"abcd1234".index(code) % 4 for code in codes if code}
