"""All that can be done to a study's tissue masks, for scripts and the panel alike.

>>> mask = logic.masks.of(study)[0]
>>> logic.masks.set_threshold(mask.image, 0.4).area.source
'edited'
"""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.tissue.label_image import OUTSIDE, SEGMENTS, on_grid

from ..scene.images import Image
from ..scene.stored import remove_node
from ..scene.studies import Study, study_now
from . import mask_files
from .mask_nodes import mask_nodes, volume_of
from .segments import restore_names, stamp_of, write_labels
from .threshold import Threshold
from .tissue_mask import Mask
from .tracker import tracker


class Corrections:
    """An ``image`` is one of ``study.images``. A method that changes a mask returns it, with its new areas."""

    def __init__(self) -> None:
        self._tracker = tracker()
        self._slide: tuple[object, Threshold] | None = None

    def of(self, study: Study | None = None) -> list[Mask]:
        """One for each analysed image, or none without a result that has masks."""
        return self._tracker.sync(study_now(study))

    def set_threshold(self, image: Image, threshold: float) -> Mask:
        """From 0, where all of the breast is dense, to 1, where none is. The model's is 0.5. What was painted stays."""
        if not 0 <= threshold <= 1:
            raise MammoDensityError(_("The threshold is from 0 to 1; found {found}.").format(found=threshold))
        mask = self._mask(image)
        if mask.preview.denseness is None:
            raise MammoDensityError(_("This result has no denseness to move a threshold on. Analyze it again."))
        if self._slide is None or self._slide[0] != _state(mask):
            self._slide = None, Threshold(mask.labels(), mask.threshold, mask.preview)
        write_labels(mask.node, mask.image, self._slide[1].labels_at(threshold), threshold)
        mask = self._mask(image)
        self._slide = _state(mask), self._slide[1]
        return mask

    def set_labels(self, image: Image, labels: np.ndarray) -> Mask:
        """``labels`` are as those of ``Mask.labels``."""
        mask, labels = self._mask(image), np.asarray(labels)
        shape = _shape(mask.image)
        if labels.shape != shape:
            message = _("The labels have the shape {found}, and the image has {expected}.")
            raise MammoDensityError(message.format(found=labels.shape, expected=shape))
        if not np.isin(labels, (OUTSIDE, *SEGMENTS)).all():
            raise MammoDensityError(_("The labels are 0 outside, 1 non-dense breast, 2 dense and 3 pectoral muscle."))
        write_labels(mask.node, mask.image, labels, mask.threshold)
        return self._mask(image)

    def reset(self, image: Image) -> Mask:
        """Back to the model's mask. Segments that the user added for other things stay."""
        mask = self._mask(image)
        assert mask.preview.tissue is not None
        write_labels(mask.node, mask.image, on_grid(mask.preview.tissue, _shape(mask.image)))
        restore_names(mask.node)
        return self._mask(image)

    def open_editor(self, image: Image) -> None:
        """Switch to the Segment Editor, with this mask in it and its areas above it."""
        from .editor import open_editor

        if not slicer.app.layoutManager():
            raise MammoDensityError(_("The Segment Editor needs Slicer's main window."))
        open_editor(self._mask(image))

    def save(self, image: Image, path: str | os.PathLike[str]) -> None:
        """As a .seg.nrrd with the rows and columns of the image's file."""
        mask_files.write_file(self._mask(image), _absolute(path))

    def load(self, image: Image, path: str | os.PathLike[str]) -> Mask:
        """Whatever a ``tissue_mask`` column takes."""
        mask = self._mask(image)
        write_labels(mask.node, mask.image, mask_files.read_file(mask.image, _absolute(path)))
        return self._mask(image)

    def export(self, folder: str | os.PathLike[str], study: Study | None = None) -> Path:
        """Write the edited masks, and return a table for ``mammodensity analyze --manifest`` that brings them back."""
        return mask_files.write_folder(self.of(study), _absolute(folder))

    def remove(self, study: Study) -> None:
        """Take the study's masks out of the scene, edited or not."""
        for node in mask_nodes():
            if any(volume_of(node) is image.node for image in study.images):
                remove_node(node)

    def watch(self, watcher: Callable[[Mask], object]) -> Callable[[], None]:
        """Call ``watcher(mask)`` after each change to a mask has settled, until the returned function is called."""
        self._tracker.watchers.append(watcher)
        return lambda: self._tracker.watchers.remove(watcher)

    def flush(self) -> None:
        """Bring results and watchers up to date now, without waiting for the scene to settle."""
        self._tracker.flush()

    def _mask(self, image: Image) -> Mask:
        for mask in self.of(Study((image,))):
            if mask.image.node is image.node:
                return mask
        raise MammoDensityError(_("{name} has no tissue mask. Analyze it first.").format(name=image.node.GetName()))


def _state(mask: Mask) -> object:
    return mask.node, mask.preview, stamp_of(mask.node)


def _shape(image: Image) -> tuple[int, ...]:
    return tuple(image.plane()[1].tolist()[::-1])


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().absolute()
