from dataclasses import replace

from MammoDensityLib.reports.thumbnails import hanging
from Testing.reports.examples import image, preview


def test_repeats_other_views_and_unknown_sides_all_find_a_place():
    kinds = [("L", None), (None, "CC"), ("R", "XCCL"), ("L", "MLO"), ("L", "CC"), ("L", "CC"), ("R", "CC")]
    groups = hanging([image(side, view) for side, view in kinds])
    assert [[(each.laterality, each.view) for each in group] for group in groups] == [
        [("R", "CC"), ("L", "CC")],
        [("L", "CC")],
        [(None, "CC")],
        [("L", "MLO")],
        [("R", "XCCL")],
        [("L", None)],
    ]


def test_unnamed_views_are_paired_by_the_height_of_the_breast():
    short = preview()
    previews = {"short": short, "tall": replace(short, breast=short.picture >= 0)}
    stored = [("R", "tall"), ("R", "short"), ("L", "short"), ("L", "tall")]
    groups = hanging([image(side, None, path=name, preview=previews[name]) for side, name in stored])
    assert [[each.path for each in group] for group in groups] == [["short", "short"], ["tall", "tall"]]
