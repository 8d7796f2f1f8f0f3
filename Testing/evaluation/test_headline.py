import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from MammoDensityLib.evaluation.headline import headline_figures
from MammoDensityLib.io.mammogram import Labels
from MammoDensityLib.models.outputs import ExamOutputs
from Testing.builders import exam_of, image_with
from Testing.evaluation.simulated import scorer_of, simulated_exams

pytestmark = pytest.mark.usefixtures("few_draws")
EXAMS = list(simulated_exams(80))


def test_birads_figures_are_scikit_learns_on_the_results_of_analyze():
    results = [scorer_of().score(exam).birads for exam in EXAMS]
    labels = np.array(["abcd"[exam.images[0].info.labels.density] for exam in EXAMS])
    predicted = np.array([result.category for result in results])
    probabilities = np.array([[*result.probabilities.values()] for result in results])
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    inside = np.array([label in result.prediction_set for label, result in zip(labels, results, strict=True)])
    sizes = np.array([len(result.prediction_set) for result in results])
    dense, called_dense = labels >= "c", predicted >= "c"

    figures = headline_figures([*EXAMS, ExamOutputs("all skipped", "x", ())], scorer_of()).birads
    expected = [
        (figures.accuracy, metrics.accuracy_score(labels, predicted)),
        (figures.linear_kappa, metrics.cohen_kappa_score(labels, predicted, weights="linear")),
        (figures.macro_auc, metrics.roc_auc_score(labels, probabilities, multi_class="ovr")),
        (figures.log_loss, metrics.log_loss(labels, probabilities)),
        (figures.coverage, inside.mean()),
        (figures.set_size, sizes.mean()),
        (figures.dense.accuracy, metrics.accuracy_score(dense, called_dense)),
        (figures.dense.sensitivity, metrics.recall_score(dense, called_dense)),
        (figures.dense.specificity, metrics.recall_score(~dense, ~called_dense)),
        (figures.dense.auc, metrics.roc_auc_score(dense, probabilities[:, 2:].sum(axis=1))),
    ]
    for index, (name, category) in enumerate(figures.categories.items()):
        assert category.exams == (labels == name).sum()
        expected += [
            (category.recall, metrics.recall_score(labels == name, predicted == name)),
            (category.auc, metrics.roc_auc_score(labels == name, probabilities[:, index])),
            (category.coverage, inside[labels == name].mean()),
            (category.set_size, sizes[labels == name].mean()),
        ]
    assert [estimate.value for estimate, _ in expected] == pytest.approx([value for _, value in expected], abs=1e-5)


def test_vas_figures_are_scipys_on_the_results_of_analyze():
    results = [scorer_of().score(exam).vas for exam in EXAMS]
    labels = np.array([np.mean([image.info.labels.vas for image in exam.images]) for exam in EXAMS])
    means, lows, highs = np.array([(result.mean, *result.interval) for result in results]).T
    figures = headline_figures(EXAMS, scorer_of()).vas
    assert figures.rmse.value == pytest.approx(metrics.root_mean_squared_error(labels, means))
    assert figures.mean_absolute_error.value == pytest.approx(metrics.mean_absolute_error(labels, means))
    assert figures.bias.value == pytest.approx(np.mean(means - labels))
    assert figures.spearman.value == pytest.approx(stats.spearmanr(labels, means).statistic)
    assert figures.coverage.value == np.mean((lows <= labels) & (labels <= highs))
    assert figures.interval_width.value == pytest.approx(np.mean(highs - lows))


def test_the_denser_breast_is_the_label_and_a_patient_counts_once():
    exam = exam_of(image_with(side="L", labels=Labels(1)), image_with(side="R", labels=Labels(2)))
    headline = headline_figures([exam, exam], scorer_of())
    assert (headline.birads.exams, headline.birads.patients, headline.birads.categories["c"].exams) == (2, 1, 2)
    assert headline.vas is None
