"""Four views as a radiologist hangs them: CC above MLO, the right breast on the left, chest walls back to back."""

from collections.abc import Sequence

import slicer

from . import layouts
from .framing import FramedView, Hung
from .images import Image
from .layouts import Place
from .views import views


class _BorrowedView(FramedView):
    """One of the user's views, which had nothing to show. It gets its orientation back when the image leaves."""

    def on_other_volume(self) -> None:
        self.close()
        _borrowed.remove(self)
        self.node.SetOrientationToDefault()


_borrowed: list[_BorrowedView] = []


def shown_ids() -> list[str]:
    """The volumes in the four places of the current exam."""
    ids = (view.composite.GetBackgroundVolumeID() for view in views().values())
    return [node_id for node_id in ids if node_id]


def hang(images: Sequence[Image], first: Image | None = None, prior: Sequence[Image] = ()) -> None:
    """Of several images that want one place, ``first`` gets it. A ``prior`` exam hangs beside them."""
    if not slicer.app.layoutManager():
        return
    for borrowed in tuple(_borrowed):
        borrowed.composite.SetBackgroundVolumeID(None)
    layouts.take(with_prior=bool(prior))
    for names, placed in ((layouts.CURRENT, _places(images, first)), (layouts.PRIOR, _places(prior, None))):
        for place, view in views(names).items():
            view.composite.SetForegroundVolumeID(None)
            view.composite.SetLabelVolumeID(None)
            view.show(placed.get(place))


def give_back() -> None:
    """The user's layout, with the exam in those of its views that would be black."""
    if not layouts.give_back():
        return
    images = [view.hung for view in views().values() if view.hung]
    empty = (each for each in layouts.slice_widgets() if not each.mrmlSliceCompositeNode().GetBackgroundVolumeID())
    for hung, widget in zip(images, empty, strict=False):
        _borrowed.append(_BorrowedView(widget))
        _borrowed[-1].show(hung)


def _places(images: Sequence[Image], first: Image | None) -> dict[Place, Hung]:
    def rank(image: Image) -> tuple[bool, ...]:
        info = image.volume.info
        lesser = info.kind == "projection", info.kind == "raw", info.kind == "synthetic"
        return image != first, not image.volume.used, *lesser, info.view not in ("CC", "MLO"), not info.laterality

    placed: dict[Place, Hung] = {}
    for hung in map(Hung.of, sorted(images, key=rank)):
        wanted = [(hung.side, row) for row in ((1, 0) if hung.oblique else (0, 1))]
        if free := [place for place in wanted if place not in placed]:
            placed[free[0]] = hung
    return placed
