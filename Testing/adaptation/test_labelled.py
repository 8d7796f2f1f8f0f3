import pytest

from MammoDensityLib.adaptation import labelled
from MammoDensityLib.adaptation.labelled import labelled_exams
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.exams.scan import Inventory
from MammoDensityLib.io.mammogram import Exam, ImageInfo, Labels
from MammoDensityLib.results import Skipped

BOTH = ("birads", "vas")


def inventory(*labels, skipped=()):
    """A row is (patient, density, vas); all are left breasts."""
    exams = {}
    for row, (patient, density, vas) in enumerate(labels, 2):
        info = ImageInfo(f"{row}.png", patient, laterality="L", labels=Labels(density, vas, row=row))
        exams.setdefault(patient, []).append(info)
    return Inventory(tuple(Exam("exam", patient, tuple(infos)) for patient, infos in exams.items()), skipped)


def test_exams_without_a_label_for_the_model_are_not_run():
    table = inventory(("p", 0, None), ("q", 2, None), ("r", None, 30), ("s", None, None))
    assert [exam.patient_id for exam in labelled_exams(table, ["birads"])] == ["p", "q"]


@pytest.mark.parametrize(
    ("rows", "heads", "message"),
    [
        ([("p", 1, None), ("q", 1, None), ("r", None, None)], BOTH, r"All 2 .* category b \(rows 2, 3\)"),
        ([("p", None, 20), ("q", None, 20)], BOTH, r"a VAS of 20 \(rows 2, 3\)"),
        ([("p", 1, None), ("p", 2, None), ("q", 0, None)], BOTH, "Rows 2, 3: conflicting categories for one left"),
        ([("p", 1, None), (None, 2, None)], BOTH, "Row 3: no patient"),
        ([("p", 1, 10)], BOTH, "at least 2 patients; found 1 with BI-RADS and 1 with VAS"),
        ([("p", 1, None), ("q", 2, None)], ["vas"], "needs VAS labels .* found 2 with BI-RADS and 0 with VAS"),
    ],
)
def test_labels_that_cannot_be_fitted_are_refused_with_their_rows(rows, heads, message):
    with pytest.raises(MammoDensityError, match=message):
        labelled_exams(inventory(*rows), heads)


def test_a_refusal_names_the_files_that_were_skipped():
    with pytest.raises(MammoDensityError, match=r"lost\.png: does not exist"):
        labelled_exams(inventory(skipped=(Skipped("lost.png", "does not exist"),)), BOTH)


def test_too_many_images_are_refused(monkeypatch):
    monkeypatch.setattr(labelled, "MOST_IMAGES", 1)
    with pytest.raises(MammoDensityError, match="at most 1 images; found 2"):
        labelled_exams(inventory(("p", 0, None), ("q", 2, None)), BOTH)
