import numpy as np
import pytest
from scipy import stats

from MammoDensityLib.cli.evaluation_summary import summary_text
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.evaluation.labelled_exams import select
from MammoDensityLib.exams.scan import Inventory
from MammoDensityLib.io.mammogram import Exam, ImageInfo, Labels
from MammoDensityLib.reports.evaluation_report import write_report
from Testing.evaluation.simulated import evaluation_of, simulated_exams, with_info, with_percent_dense

pytestmark = pytest.mark.usefixtures("few_draws")
UNLABELLED = [with_info(exam, labels=Labels()) for exam in simulated_exams(12)]
THEIRS = np.random.default_rng(0).uniform(10, 70, (12, 4)).round(1)
OURS = THEIRS + np.random.default_rng(1).normal(3, 2, THEIRS.shape)
EXAMS = [*map(with_percent_dense, UNLABELLED, THEIRS, OURS)]


def test_the_figures_by_exam_and_by_image_are_scipys():
    assessment = evaluation_of(EXAMS).percent_dense
    pairs = (assessment, THEIRS.mean(axis=1), OURS.mean(axis=1)), (assessment.by_image, THEIRS.ravel(), OURS.ravel())
    for figures, theirs, ours in pairs:
        gaps = ours - theirs
        expected = {
            "rmse": np.sqrt(np.mean(gaps**2)),
            "mean_absolute_error": np.abs(gaps).mean(),
            "bias": gaps.mean(),
            "spearman": stats.spearmanr(theirs, ours).statistic,
            "pearson": stats.pearsonr(theirs, ours).statistic,
            "lower_limit": gaps.mean() - 1.96 * stats.tstd(gaps),
            "upper_limit": gaps.mean() + 1.96 * stats.tstd(gaps),
        }
        assert {name: getattr(figures, name).value for name in expected} == pytest.approx(expected)
        assert (figures.count, figures.patients) == (len(gaps), 12)


def test_as_the_only_label_it_reaches_the_json_the_page_and_the_terminal(tmp_path):
    evaluation = evaluation_of(EXAMS, by=["room name"])
    document = evaluation.to_dict()
    assert (document["birads"], document["vas"], document["counts"]["images"]) == (None, None, 48)
    assert [group["percent_dense"]["count"] for group in document["by"][0]["groups"]] == [4, 4, 4]
    write_report(evaluation, tmp_path / "report.html")
    for text in (summary_text(evaluation), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "Percent dense against your figures" in text
        assert f"{evaluation.percent_dense.bias.value:+.1f}" in text


def test_an_exam_is_compared_on_the_images_that_have_both_figures():
    evaluation = evaluation_of([with_percent_dense(UNLABELLED[0], ["20,5 %", "", "n/a", 70], [22.5, 50, 50, None])])
    assert (evaluation.percent_dense.bias.value, evaluation.percent_dense.by_image.count) == (2, 1)
    assert "leaves out 1 of the 2 images" in evaluation.warnings[0]
    assert "undefined" in summary_text(evaluation)


def test_a_users_own_masks_are_warned_of():
    evaluation = evaluation_of([with_percent_dense(UNLABELLED[0], THEIRS[0], OURS[0], "edited")])
    assert "your own tissue_mask in 4" in evaluation.warnings[0]


def test_without_any_mask_there_is_nothing_to_compare():
    with pytest.raises(MammoDensityError, match="could be segmented"):
        evaluation_of([with_percent_dense(UNLABELLED[0], THEIRS[0], [None] * 4)])


def inventory(*cells, patient="p"):
    infos = (
        ImageInfo("x.png", labels=Labels(row=row), columns={"Percent Dense": cell, "BIRADS": "2"})
        for row, cell in enumerate(cells, 2)
    )
    return Inventory(tuple(Exam("e", patient, (info,)) for info in infos), ())


def test_exams_with_only_a_percent_dense_are_run():
    selection = select(inventory("0", "", "31"), ["birads"])
    assert (len(selection.exams), selection.unlabelled_images) == (2, 1)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (inventory("12", "120"), "Row 3: percent_dense is '120'"),
        (inventory("0.1", "0.25", "0.3"), "like a fraction"),
        (inventory("12", patient=None), "Row 2: no patient"),
    ],
)
def test_figures_that_cannot_be_used_are_refused(table, message):
    with pytest.raises(MammoDensityError, match=message):
        select(table, ["birads"])
