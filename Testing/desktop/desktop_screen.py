"""A screen to read from, and the user's own Slicer after it."""

import re

import qt
import slicer
from MammoDensitySlicer.masks.mask_nodes import mask_nodes
from MammoDensitySlicer.scene import layouts

from Testing.desktop import steps
from Testing.desktop.user import DESKTOP, LAPTOP

HASH_OR_UID = re.compile(r"\b[0-9a-f]{8}\b|(\d+\.){5}")


async def in_each_screen(user):
    fitting = [size for size in (DESKTOP, LAPTOP) if size[0] <= slicer.app.desktop().screenGeometry().width()]
    for style in ("Dark Slicer", "Light Slicer"):
        slicer.app.setStyle(style)
        slicer.app.setPalette(slicer.app.style().standardPalette())
        for size in fitting:
            await user.resize(size)
            yield f"{style.split()[0].lower()}-{size[0]}"


async def test_the_result_and_the_whole_breast_show_at_each_size(user):
    await steps.load(user, steps.phantom(user, BreastImplantPresent="YES"))
    await steps.analyze(user)
    async for name in in_each_screen(user):
        user.photograph(name)
        steps.assert_essentials_show(user, "Review this exam")
        steps.assert_breasts_are_whole(user)
    assert steps.captions() == [f"{view} · 2000-01-01" for view in ("R CC", "L CC", "R MLO", "L MLO")]
    assert not any(steps.slice_widget(place).sliceController().visible for place in layouts.CURRENT)
    assert not HASH_OR_UID.search(user.text() + user.panel.studies.currentText)


async def test_a_prior_hangs_beside_the_current_exam_and_says_so(user):
    steps.phantom(user, "cohort/then", 60, StudyDate="20200301")
    steps.phantom(user, "cohort/now", 15, StudyDate="20220301")
    steps.command_line(user, user.home / "cohort")
    await steps.open_reading_list(user, user.home / "cohort.json")
    await user.press("n" if "2020" in steps.captions()[0] else "")
    await user.finish()
    async for name in in_each_screen(user):
        user.photograph(f"prior-{name}")
        assert user.main.width == int(name[-4:])
        steps.assert_breasts_are_whole(user)
        steps.assert_breasts_are_whole(user, layouts.PRIOR)
        steps.assert_essentials_show(user, "Review this exam")
    assert steps.captions(layouts.PRIOR)[0] == "PRIOR · R CC · 2020-03-01"
    assert steps.captions()[0] == "Current · R CC · 2022-03-01"
    for caption in user.labels(slicer.app.layoutManager().viewport()):
        assert caption.sizeHint.width() <= caption.width, "a caption is cut off"
    assert not HASH_OR_UID.search(user.text())


async def test_outlines_show_first_and_keys_bring_fills_and_evidence(user):
    def drawn():
        display, composite = mask_nodes()[0].GetDisplayNode(), steps.slice_widget(("R", 0)).mrmlSliceCompositeNode()
        layers = display.GetVisibility2DOutline(), display.GetVisibility2DFill(), composite.GetForegroundVolumeID()
        return [bool(layer) for layer in layers]

    await steps.load(user, steps.phantom(user))
    await steps.analyze(user)
    assert drawn() == [True, False, False]
    assert user.sees(user.panel.overlays.legend)
    await user.press("fe")
    user.photograph("fills")
    assert drawn() == [True, True, True]
    await steps.analyze(user)  # Which replaces the masks and the layers.
    view = steps.slice_widget(("R", 0)).sliceView()
    await user.click(view, qt.QPoint(view.width - 40, view.height // 2))
    assert "tissue" in (probe := slicer.modules.DataProbeInstance.infoWidget).displayableManagerInfo.text
    assert [probe.layerNames["L"].text, probe.layerValues["L"].text] == ["<b>None</b>", ""], "no label's name"
    await user.press("ofe")
    assert (layers := drawn()) == [False, False, False], layers


async def test_the_users_zoom_stays_and_the_wheel_does_not_leave_the_image(user):
    await steps.load(user, steps.phantom(user))
    widget = steps.slice_widget(("R", 0))
    offset = widget.mrmlSliceNode().GetSliceOffset()
    await user.turn_wheel(widget.sliceView(), 3)
    assert abs(widget.mrmlSliceNode().GetSliceOffset() - offset) < 0.5
    await user.drag(widget.sliceView(), [qt.QPoint(200, down) for down in (50, 100, 150)], qt.Qt.RightButton)
    height = widget.mrmlSliceNode().GetFieldOfView()[1]
    assert not steps.is_whole(widget)
    await user.resize((1200, LAPTOP[1]))
    assert widget.mrmlSliceNode().GetFieldOfView()[1] == height
    assert steps.is_whole(steps.slice_widget(("L", 0)))


async def test_edit_shows_the_way_back_and_leaves_the_tables_their_height(user):
    await steps.load(user, steps.phantom(user))
    await steps.analyze(user)
    details, images = user.panel.details.widget, user.panel.images_section
    await user.click(details, qt.QPoint(60, 10))
    await user.click(user.panel.masks.edit_button)
    await user.rest(1)
    assert user.sees(user.button("Back to MammoDensity"))
    steps.assert_breasts_are_whole(user)
    await steps.go_back(user)
    steps.assert_essentials_show(user)
    await user.click(images, qt.QPoint(60, 10))
    await user.rest()
    user.photograph("details")
    assert "Non-dense" in user.text() and "Volume" in user.text()
    assert [label.text for label in user.labels(user.panel.widget) if label.height < label.fontMetrics().height()] == []


async def test_other_modules_get_the_users_window_back_with_the_images_in_it(user):
    def window():
        dock, probe = (
            slicer.util.findChild(user.main, name) for name in ("PanelDockWidget", "DataProbeCollapsibleWidget")
        )
        return manager.layout, probe.collapsed, slicer.util.findChild(user.main, "LogoLabel").visible, dock.width

    manager = slicer.app.layoutManager()
    manager.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutConventionalView)
    await user.open_module("Data")
    before = window()
    await steps.load_through_dicom_module(user, steps.phantom(user))
    await user.open_module()
    await steps.analyze(user)
    await user.open_module("Data")
    user.photograph("given-back")
    assert (after := window())[:-1] == before[:-1], after
    await user.open_module()
    assert window()[-1] > after[-1]
    await user.open_module("Data")
    assert (again := window()) == after, again
    for name in ("Red", "Green", "Yellow"):
        assert steps.is_whole(manager.sliceWidget(name))
        assert manager.sliceWidget(name).sliceController().visible
    await user.open_module()
    steps.assert_breasts_are_whole(user)
    slicer.mrmlScene.Clear()
    await user.rest()
    assert manager.layout == before[0]
    assert manager.sliceWidget("Green").mrmlSliceNode().GetOrientation() == "Coronal"
