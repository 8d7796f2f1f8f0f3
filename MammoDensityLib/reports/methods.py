"""For a paper: a methods paragraph made from the run, and the flow of exclusions from files to women."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ..categories import VAS_SOURCE_WORDING, calibration_wording
from ..results import Result
from ..version import __version__
from .overview import Overview

_MOST_REASONS = 8
_PARTICULARS = re.compile(r"""\S*[/\\]\S*|\S+\.\w{2,5}\b(?<![\d.]{3})|\([^)]*\)|'[^']*'|\b\d[\d,.-]*\b""")
_CITATIONS = {
    "birads": "Matthews et al., Radiology: Artificial Intelligence 2021, doi 10.1148/ryai.2020200015",
    "vas": "Squires et al., Model uncertainty estimates for deep learning mammographic density prediction using "
    "ordinal and classification approaches",
}


@dataclass(frozen=True)
class Selection:
    """How one exam was chosen for each woman. ``missing`` counts the ``women`` without one, by reason.

    ``unmatched`` exams are of nobody in the study's sheet. ``rejected`` counts chosen exams that a reader rejected.
    """

    rule: str
    women: int
    missing: Mapping[str, int]
    unmatched: int
    rejected: int


@dataclass(frozen=True)
class Stage:
    """What was ``left_out`` on the way to the next stage, by reason."""

    name: str
    count: int
    left_out: Mapping[str, int]


def flow(result: Result, overview: Overview, selection: Selection | None) -> list[Stage]:
    skipped = _by_kind((item.reason, 1) for item in result.skipped)
    unfamiliar = {"unfamiliar, in an exam that has other images": overview.unweighted}
    unreliable = {"all its images are unfamiliar": overview.unreliable}
    stages = [
        Stage("Images and other files found", overview.images + len(result.skipped), skipped),
        Stage("Images analysed", overview.images, unfamiliar),
        Stage("Images that count towards an exam", overview.images - overview.unweighted, {}),
        Stage("Exams", len(result.exams), unreliable),
        Stage("Exams with a familiar image", len(result.exams) - overview.unreliable, {}),
    ]
    if selection:
        stages[-1] = Stage(stages[-1].name, stages[-1].count, {"of no woman in the sheet": selection.unmatched})
        stages += [
            Stage("Women in the study", selection.women, _by_kind(selection.missing.items())),
            Stage("Women with numbers", selection.women - sum(selection.missing.values()), {}),
        ]
    else:
        stages[-1] = Stage(stages[-1].name, stages[-1].count, {"without a patient ID": overview.without_patient})
        stages.append(Stage("Women", overview.women, {}))
    return [Stage(each.name, each.count, +Counter(each.left_out)) for each in stages]


def methods(result: Result, overview: Overview, selection: Selection | None) -> str:
    return " ".join(_sentences(result, overview, selection))


def _sentences(result: Result, overview: Overview, selection: Selection | None) -> Iterator[str]:
    model = result.model
    hashes = ", ".join(dict.fromkeys(each[:12] for each in model.hashes.values()))
    profile = f"the site profile {model.profile}" if model.profile else "no site profile"
    yield (
        f"Mammographic density was measured with MammoDensity {__version__}, using the model {model.name}, version "
        f"{model.version}{f' (hash {hashes})' if hashes else ''}, and {profile}."
    )
    yield "Images were averaged within each view and then across views, leaving out those unlike the training data."
    for (level, basis), _ in overview.birads_bases.most_common(1):
        yield f"The BI-RADS category is the likeliest; its {100 * level:g}% set was {calibration_wording(basis)}."
    for (level, basis, source), _ in overview.vas_bases.most_common(1):
        yield f"The visual analogue scale (VAS) is {VAS_SOURCE_WORDING[source]}."
        yield f"Its {100 * level:g}% interval was {calibration_wording(basis)}."
    if model.tissue_hash:
        yield (
            f"Percent dense is the dense share of the breast's area without the pectoral muscle, segmented by "
            f"{model.tissue or 'the tissue model'} (hash {model.tissue_hash[:12]})."
        )
    for (level, basis), _ in overview.area_bases.most_common(1):
        yield f"Its threshold and its {100 * level:g}% interval were {calibration_wording(basis)}."
    if overview.edited:
        yield f"A person corrected the masks of {overview.edited:,} of the exams."
    if selection:
        yield selection.rule
    if selection and selection.rejected:
        yield f"A reader rejected the chosen exam of {selection.rejected:,} of the women."
    cited = "; ".join(citation for head, citation in _CITATIONS.items() if head in model.hashes)
    yield f"Cite MammoDensity {__version__}" + (f", and for its methods: {cited}." if cited else ".")


def _by_kind(reasons: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Reasons that differ only in a path, a date or a number are one. The rarest kinds go together."""
    kinds: Counter[str] = Counter()
    for reason, count in reasons:
        kinds[_PARTICULARS.sub("…", reason)] += count
    commonest = dict(kinds.most_common(_MOST_REASONS))
    return commonest | {"for other reasons": kinds.total() - sum(commonest.values())}
