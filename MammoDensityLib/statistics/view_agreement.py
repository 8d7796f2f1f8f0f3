"""Matthews et al., Appendix E4: do the images of one exam get the same category?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..categories import CATEGORIES
from .bootstrap import Estimate, Patients, bootstrap_share


@dataclass(frozen=True)
class ViewConsistency:
    """Over the exams with two or more images.

    ``distinct_categories`` counts the exams whose images got one, two, three and four categories, and
    ``not_neighbours`` those in which two images are more than one category apart.
    """

    exams: int
    all_agree: Estimate
    distinct_categories: tuple[int, ...]
    not_neighbours: int


def view_consistency(exams: Sequence[Sequence[int]], patients: Patients) -> ViewConsistency:
    """``exams`` holds the most probable category of each image of each exam."""
    several = [index for index, categories in enumerate(exams) if len(categories) > 1]
    distinct = np.array([len(set(exams[index])) for index in several], dtype=int)
    return ViewConsistency(
        exams=len(several),
        all_agree=bootstrap_share(distinct == 1, np.asarray(patients)[several]),
        distinct_categories=tuple(np.bincount(distinct - 1, minlength=len(CATEGORIES)).tolist()),
        not_neighbours=sum(max(exams[index]) - min(exams[index]) > 1 for index in several),
    )
