import base64
from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image

from MammoDensityLib.reports.thumbnails import hanging, thumbnails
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


def test_the_mask_is_a_transparent_layer_that_is_mirrored_with_its_picture():
    plain = preview()
    labels = np.kron(plain.breast + plain.evidence, np.ones((3, 3))).astype(
        np.uint8
    )  # A user's mask has its full size.
    [[right, left]] = thumbnails(
        [image("R", "CC", preview=replace(plain, tissue=labels)), image("L", "CC", preview=plain)]
    )
    assert left.mask is None
    assert right.mirrored
    layer = np.fliplr(Image.open(BytesIO(base64.b64decode(right.mask.partition(",")[2]))).convert("RGBA"))
    rows, columns = np.nonzero((layer[..., :3] == (240, 228, 66)).all(axis=2))
    assert [rows.min(), rows.max(), columns.min(), columns.max()] == [64, 95, 16, 47]
    assert not layer[~plain.breast, 3].any()
    assert layer[120, 40, 3] == 0 < layer[80, 30, 3] < layer[64, 30, 3]
