from MammoDensityLib.statistics.view_agreement import view_consistency


def test_appendix_e4():
    """Its 10,546, 2,715 and 1 exams with one, two and three categories, and its one pair that are not neighbours."""
    exams = [(1, 1, 1, 1)] * 10546 + [(1, 2, 2, 2)] * 2714 + [(0, 2, 2, 2), (1, 1, 2, 3)]
    result = view_consistency(exams, range(len(exams)))
    assert (result.exams, result.distinct_categories, result.not_neighbours) == (13262, (10546, 2715, 1, 0), 2)
    assert f"{result.all_agree.value:.1%}" == "79.5%"


def test_a_single_image_does_not_count_as_agreement():
    assert view_consistency([(1,), (1, 2)], ["x", "y"]).all_agree.value == 0
    assert view_consistency([(1,)], ["x"]).distinct_categories == (0, 0, 0, 0)
