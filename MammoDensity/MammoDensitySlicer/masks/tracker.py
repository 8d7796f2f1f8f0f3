"""Keeps the scene's results in step with its masks, whichever module is in front."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import slicer

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.results import ImageResult, Preview
from MammoDensityLib.tissue.label_image import on_grid

from ..scene.images import Image
from ..scene.results import find_result
from ..scene.stored import Node, remove_node
from ..scene.studies import Study, survey
from ..timing import settling_timer
from . import mask_nodes as nodes
from .edited_result import apply_edits, has_edits, unedited
from .segments import follow_volume, read_drawing, stamp_of, write_labels
from .tissue_mask import Mask, measure

_EDITS = ("SourceRepresentationModified", "SegmentAdded", "SegmentRemoved", "SegmentModified")


@dataclass(frozen=True)
class _Measured:
    """Holds while the node has this ``stamp``, and the result is in this ``table``."""

    stamp: object
    table: Node
    mask: Mask


class Tracker:
    """There is one, however many logics there are. ``watchers`` hear of each mask whose labels have changed."""

    def __init__(self) -> None:
        self.watchers: list[Callable[[Mask], object]] = []
        self._measured: dict[Node, _Measured] = {}
        self._news: dict[Node, Mask] = {}
        self._touched: set[Node] = set()
        self._cast: object = None
        self._soon = settling_timer(self.flush)
        self._observers = slicer.util.VTKObservationMixin()
        scene = slicer.mrmlScene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndCloseEvent):
            scene.AddObserver(event, lambda caller, event: self._soon.start())
        scene.AddObserver(scene.StartSaveEvent, lambda caller, event: self.flush())
        self._soon.start()

    def flush(self) -> None:
        """Do now what would be done once the scene has settled."""
        self._soon.stop()
        self._drop_orphans()
        masks = nodes.mask_nodes()
        tables = [table for table in slicer.util.getNodesByClass("vtkMRMLTableNode") if masks or has_edits(table)]
        everything, self._cast = (masks, tables) != self._cast, (masks, tables) if masks or tables else None
        touched, self._touched = {nodes.volume_of(node) if node in masks else node for node in self._touched}, set()
        for study in survey().studies if (masks or tables) and (everything or touched) else ():
            if everything or any(image.node in touched for image in study.images):
                try:
                    self.sync(study, create=False)
                except MammoDensityError as error:  # The panel shows it, for the study that it concerns.
                    logging.warning("%s", error)
        self._observe()
        while self._news:
            mask = self._news.pop(next(iter(self._news)))
            for watcher in tuple(self.watchers):
                watcher(mask)

    def sync(self, study: Study, create: bool = True) -> list[Mask]:
        """The study's masks, after its result has taken their areas. Without a result, only edited nodes are kept."""
        stored = find_result(study)
        if stored is None and not any(map(nodes.node_of, study.images)):
            return []
        sources = list(stored.previews(study).values()) if stored else []
        results = unedited(stored).exams[0].images if stored else ()
        masks = {}
        for index, ((image, preview), result) in enumerate(zip(sources, results, strict=True)):
            if stored and preview.tissue is not None and (create or nodes.node_of(image)):
                masks[index] = self._mask(image, preview, result, stored.table)
        for image in study.images:
            if all(mask.image.node is not image.node for mask in masks.values()):
                self._keep_only_edit(image)
        if stored:
            apply_edits(stored, {index: mask.area for index, mask in masks.items() if mask.edited})
        self._observe()
        return list(masks.values())

    def _mask(self, image: Image, preview: Preview, result: ImageResult, table: Node) -> Mask:
        node = nodes.node_of(image)
        known = self._measured.get(node)
        if node:
            follow_volume(node, image.node)
        if not (known and known.table is table):
            node = self._renew(image, preview)
        elif known.stamp == stamp_of(node):
            return known.mask
        mask = measure(node, image, preview, result)
        if known and known.mask.node is node and _differs(mask, known.mask):
            self._news[node] = mask
            self._soon.start()
        self._measured[node] = _Measured(stamp_of(node), table, mask)
        return mask

    def _renew(self, image: Image, preview: Preview) -> Node:
        """The model's mask of a new result takes the place of an earlier one, and never of an edit."""
        assert preview.tissue is not None
        labels = on_grid(preview.tissue, tuple(image.plane()[1][::-1]))
        origin = nodes.Origin(image.checksum, nodes.checksum(labels))
        node = nodes.node_of(image)
        if node and nodes.read_origin(node) == origin:
            return node
        if not (node := self._keep_only_edit(image)):
            node = nodes.add_node(image)
            write_labels(node, image, labels)
        elif nodes.checksum(read_drawing(node, image).labels) == nodes.read_origin(node).labels:
            write_labels(node, image, labels)  # It was kept only for the user's own segments.
        nodes.write_origin(node, origin)
        return node

    def _keep_only_edit(self, image: Image) -> Node | None:
        """The image's node, if it holds a person's work on these very voxels."""
        if not (node := nodes.node_of(image)):
            return None
        follow_volume(node, image.node)
        origin, drawing = nodes.read_origin(node), read_drawing(node, image)
        if nodes.checksum(drawing.labels) == origin.labels and not drawing.others:
            remove_node(node)
        elif origin.voxels != image.checksum:
            nodes.set_aside(node)
        else:
            return node
        return self._keep_only_edit(image)

    def _drop_orphans(self) -> None:
        """The model's mask leaves the scene with its image."""
        for node, known in tuple(self._measured.items()):
            if not slicer.mrmlScene.IsNodePresent(node):
                del self._measured[node]
                self._news.pop(node, None)
            elif not (nodes.volume_of(node) or known.mask.edited or known.mask.remarks) and known.stamp == stamp_of(
                node
            ):
                remove_node(node)

    def _observe(self) -> None:
        nodes.keep_to_own_views()
        self._observers.removeObservers()
        masks = nodes.mask_nodes()
        for node in masks:
            for event in _EDITS:
                self._observers.addObserver(node, getattr(slicer.vtkSegmentation, event), self._on_edit)
        for volume in filter(None, {nodes.volume_of(node) for node in masks}):
            for event in ("ModifiedEvent", volume.TransformModifiedEvent):
                self._observers.addObserver(volume, event, self._on_edit)
        for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode") if masks else ():
            self._observers.addObserver(composite, "ModifiedEvent", self._on_view)

    def _on_edit(self, caller: Node, event: Any) -> None:
        self._touched.add(caller)
        self._soon.start()

    def _on_view(self, caller: Node, event: Any) -> None:
        """At once, or one woman's mask would flash over another's image."""
        if not slicer.mrmlScene.IsBatchProcessing():
            nodes.keep_to_own_views()


def _differs(mask: Mask, before: Mask) -> bool:
    changed = (mask.checksum, mask.area, mask.remarks) != (before.checksum, before.area, before.remarks)
    return changed or mask.edited != before.edited


@cache
def tracker() -> Tracker:
    return Tracker()


def follow_edits() -> None:
    """A reopened scene can be edited and saved without the panel ever being opened."""
    tracker()
