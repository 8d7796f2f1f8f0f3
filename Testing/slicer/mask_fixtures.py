"""What the tests of the tissue masks share."""

import numpy as np
import pytest


@pytest.fixture
def editor(app):
    """The Segment Editor's widget. Like the panel, one serves all tests."""
    from Testing.slicer.stand_ins.segment_editor import SegmentEditorWidget

    if "SegmentEditor" not in app.module_widgets:
        app.module_widgets["SegmentEditor"] = SegmentEditorWidget()
    module = app.module_widgets["SegmentEditor"]
    yield module.editor
    module.editor.logic.SetSegmentEditorNode(None)


@pytest.fixture
def mask(app, logic, analysed, editor):
    """The model's mask of the left MLO, open in the Segment Editor."""
    mask = named(logic, "L MLO")
    logic.masks.open_editor(mask.image)
    return mask


def named(logic, name):
    return next(mask for mask in logic.masks.of() if mask.name == name)


def patch_of(labels, label, pixels=600):
    """Some pixels that have this label."""
    places = tuple(axis[:pixels] for axis in np.nonzero(labels == label))
    assert len(places[0]) == pixels
    return places


def counted(labels, spacing_mm):
    """An edited mask's ``Area`` as a tuple, counted without the library. It has no interval."""
    dense, non_dense = (np.sum(labels == label) * np.prod(spacing_mm) / 100 for label in (2, 1))
    areas = dense + non_dense, dense, non_dense, 100 * dense / (dense + non_dense)
    return pytest.approx((*areas, "edited", None, None, None), abs=0.011)
