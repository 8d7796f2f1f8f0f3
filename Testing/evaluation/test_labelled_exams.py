import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.evaluation.labelled_exams import select
from MammoDensityLib.exams.scan import Inventory
from MammoDensityLib.io.mammogram import Exam, ImageInfo, Labels
from MammoDensityLib.results import Skipped


def exam(*labels, patient="p", **info):
    return Exam("e", patient, tuple(ImageInfo("x.png", patient, laterality="L", labels=one, **info) for one in labels))


def test_exams_without_a_label_for_the_model_are_counted_and_not_run():
    exams = exam(Labels(1), Labels()), exam(Labels(vas=30)), exam(Labels(), Labels())
    selection = select(Inventory(exams, ()), ["birads"])
    assert (selection.exams, selection.unlabelled_images) == (exams[:1], 3)
    assert selection.warnings == ("The table's VAS labels were not used, because the model has no VAS head.",)


@pytest.mark.parametrize(
    ("exams", "message"),
    [
        ([exam(Labels(1, row=2), Labels(2, row=3))], "Rows 2, 3: conflicting categories"),
        ([exam(Labels(1, row=2), patient=None)], "Row 2: no patient"),
        ([exam(Labels(), columns={"BIRADS": "2"})], "0-6 assessment"),
        ([exam(Labels())], "against BI-RADS labels in a column density"),
        ([exam(Labels(vas=30))], "the model has no VAS head"),
        ([], "gone.png: it does not exist"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_with_its_cause(exams, message):
    with pytest.raises(MammoDensityError, match=message):
        select(Inventory(tuple(exams), (Skipped("gone.png", "it does not exist"),)), ["birads"])
