import re
from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from MammoDensityLib.cli.evaluation_summary import summary_text
from MammoDensityLib.io.mammogram import Labels
from MammoDensityLib.reports.evaluation_report import write_report
from MammoDensityLib.results import Skipped
from Testing.evaluation.fixtures import few_draws  # noqa: F401
from Testing.evaluation.simulated import (
    evaluation_of,
    full_evaluation,
    simulated_exams,
    simulated_model,
    simulated_profile,
    with_images,
    with_info,
)

pytestmark = [pytest.mark.usefixtures("few_draws"), pytest.mark.filterwarnings("error")]


def page_of(evaluation, folder):
    """The page without its plots, and the text of each plot."""
    write_report(evaluation, folder / "report.html")
    page = (folder / "report.html").read_text(encoding="utf-8")
    source = re.compile(r'src="data:image/svg\+xml;base64,([^"]*)"')
    plots = [" ".join(ElementTree.fromstring(b64decode(svg)).itertext()) for svg in source.findall(page)]
    page = source.sub("", page)
    assert not re.search(r"\b(nan|inf|None)\b", " ".join([page, *plots, summary_text(evaluation)]))
    return page, plots


def test_the_page_holds_everything_and_needs_nothing(tmp_path):
    evaluation = full_evaluation()
    page, plots = page_of(evaluation, tmp_path)
    assert len(plots) == 15
    assert not re.search(r"src=|href=|<script|url\(", page)
    kappa = evaluation.birads.linear_kappa
    for text in (
        '<p class="alarm">The profile Our site was fitted on 1 of these 400 images',
        f'{kappa.value:.2f} <span class="limits">({kappa.low:.2f} to {kappa.high:.2f})',
        "calibrated on simulated labels",
        "fitted to VAS readers",
        "t test between the two KL divergences",
        "Model to regression",
        "By Room Name",
        "it is damaged",
        "Research use only",
    ):
        assert text in page


def test_users_text_stays_text(tmp_path):
    name = "<b>$\\x$\x1b 乳腺"
    exams = [with_info(exam, columns={"Room Name": name}) for exam in simulated_exams(2)]
    evaluation = evaluation_of(exams, simulated_model(["birads"]), by=["room name"])
    evaluation = replace(evaluation, skipped=(Skipped("<i>.png", "<u>"),))
    page, plots = page_of(evaluation, tmp_path)
    assert "&lt;b&gt;$" in page and not re.search(r"<b>\$|<i>|<u>", page)
    assert "<b>$\\x$ 乳腺 (2)" in plots[-1]
    assert "\x1b" not in summary_text(evaluation)


def test_one_image_is_enough(tmp_path):
    [exam] = simulated_exams(1)
    page, _ = page_of(evaluation_of([replace(exam, images=exam.images[:1])], profile=simulated_profile()), tmp_path)
    assert "Few patients have labels (1 for BI-RADS, 1 for VAS)" in page and "undefined" in page


def test_a_regression_model_has_no_uncertainty_to_show(tmp_path):
    evaluation = evaluation_of(simulated_exams(3, "regression"), simulated_model(["vas"], "regression"))
    page, plots = page_of(evaluation, tmp_path)
    assert len(plots) == 3 and "BI-RADS density" not in page


def test_vas_labels_on_unfamiliar_images_alone_give_figures_by_exam_only(tmp_path):
    def odd_if_labelled(image):
        if image.info.view == "CC":
            return replace(image, ood_reasons=("odd",))
        return replace(image, info=replace(image.info, labels=Labels()))

    exams = [with_images(exam, odd_if_labelled) for exam in simulated_exams(3)]
    page, plots = page_of(evaluation_of(exams, simulated_model(["vas"])), tmp_path)
    assert len(plots) == 1 and page.index("Unfamiliar images: 6 of 12") < page.index("RMSE")
