"""From a mask's labels to a Segmentation node, and back from whatever the Segment Editor has made of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from MammoDensityLib.tissue.label_image import DENSE, NON_DENSE, SEGMENTS

from ..scene.images import Image
from ..scene.stored import Node

Labelmap = Any

MODEL_THRESHOLD = 0.5
_THRESHOLD = "MammoDensity.Threshold"  # A tag of the dense segment, so that Undo takes it back with the pixels.
_LABELMAP = slicer.vtkSegmentationConverter.GetBinaryLabelmapRepresentationName()
_IDS = {label: f"MammoDensity_{label}" for label in SEGMENTS}
_LABEL_OF_ID = {segment_id: label for label, segment_id in _IDS.items()}
_LABEL_OF_NAME = {segment.name.casefold(): label for label, segment in SEGMENTS.items()}
_FILL = {NON_DENSE: 0.0}  # The tissue must show through, to be checked.


@dataclass(frozen=True, eq=False)
class Drawing:
    """``labels`` cover the image's voxels. ``others`` names the segments that are no tissue."""

    labels: np.ndarray
    overlaps: bool
    others: tuple[str, ...]


def read_drawing(node: Node, image: Image) -> Drawing:
    """Where segments overlap, the higher label wins, as it does in a mask's file."""
    grid, segmentation = _voxel_grid(image), node.GetSegmentation()
    labels = np.zeros(grid.GetDimensions()[1::-1], np.uint8)
    layers: dict[Labelmap, np.ndarray] = {}
    overlaps, others = False, []
    segmentation.CreateRepresentation(_LABELMAP)  # The Segmentations module can make a surface the source.
    for segment_id, label in sorted(_labels_of(node).items(), key=lambda pair: pair[1]):
        segment = segmentation.GetSegment(segment_id)
        if not label:
            others.append(segment.GetName() or segment_id)
        elif (layer := segment.GetRepresentation(_LABELMAP)) and not layer.IsEmpty():
            if layer not in layers:
                layers[layer] = _values(_resampled(layer, grid))
            region = (layers[layer] == segment.GetLabelValue()).view(np.uint8)
            overlaps = overlaps or (len(layers) > 1 and bool((labels * region).any()))
            np.maximum(labels, region * np.uint8(label), out=labels)
    return Drawing(labels, overlaps, tuple(others))


def write_labels(node: Node, image: Image, labels: np.ndarray, threshold: float = MODEL_THRESHOLD) -> None:
    """Leaves one segment for each tissue, on the volume's own grid. The user's other segments stay as they are."""
    layer = _voxel_grid(image)
    layer.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    _values(layer)[:] = labels
    layer = _resampled(layer, _volume_grid(image.node))
    segmentation = node.GetSegmentation()
    with slicer.util.NodeModify(node):
        node.SetReferenceImageGeometryParameterFromVolumeNode(image.node)
        segmentation.SetSourceRepresentationName(_LABELMAP)
        for segment_id, label in _labels_of(node).items():
            if not label:
                segmentation.SeparateSegmentLabelmap(segment_id)
            elif segment_id != segment_of(node, label):
                segmentation.RemoveSegment(segment_id)
        for label in SEGMENTS:
            segment = segmentation.GetSegment(segment_of(node, label) or _add_segment(node, label, layer))
            segment.SetLabelValue(label)
            segment.AddRepresentation(_LABELMAP, layer)
        segmentation.GetSegment(segment_of(node, DENSE)).SetTag(_THRESHOLD, repr(float(threshold)))
        layer.Modified()  # Which drops any surface that was made of the earlier labels.


def restore_names(node: Node) -> None:
    for segment_id, label in _labels_of(node).items():
        if label:
            node.GetSegmentation().GetSegment(segment_id).SetName(SEGMENTS[label].name)


def segment_of(node: Node, label: int) -> str | None:
    return next((segment_id for segment_id, own in _labels_of(node).items() if own == label), None)


def threshold_of(node: Node) -> float:
    segment_id, text = segment_of(node, DENSE), vtk.reference("")
    found = segment_id and node.GetSegmentation().GetSegment(segment_id).GetTag(_THRESHOLD, text)
    return float(str(text)) if found else MODEL_THRESHOLD


def stamp_of(node: Node) -> tuple[object, ...]:
    """Changes with every edit, and costs nothing."""
    segmentation, parts = node.GetSegmentation(), []
    for segment_id in segmentation.GetSegmentIDs():
        segment = segmentation.GetSegment(segment_id)
        source = segment.GetRepresentation(segmentation.GetSourceRepresentationName())
        parts.append((segment_id, segment.GetName(), segment.GetLabelValue(), source and source.GetMTime()))
    return tuple(parts)


def follow_volume(node: Node, volume: Node) -> None:
    """Stay on the same pixels when the volume gets a transform, or another spacing in the Volumes module."""
    if node.GetTransformNodeID() != volume.GetTransformNodeID():
        node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    converter, then, now = slicer.vtkSegmentationConverter, slicer.vtkOrientedImageData(), _volume_grid(volume)
    text = node.GetSegmentation().GetConversionParameter(converter.GetReferenceImageGeometryParameterName())
    comparable = text and converter.DeserializeImageGeometry(text, then, False) and then.GetExtent() == now.GetExtent()
    if comparable and not slicer.vtkOrientedImageDataResample.DoGeometriesMatch(then, now):
        move = vtk.vtkTransform()
        move.SetMatrix((_matrix(now) @ np.linalg.inv(_matrix(then))).ravel())
        node.GetSegmentation().ApplyLinearTransform(move)
        node.SetReferenceImageGeometryParameterFromVolumeNode(volume)


def _labels_of(node: Node) -> dict[str, int]:
    """A segment counts as what it is called, or else as what it was before it was renamed. 0 is no tissue."""
    segmentation = node.GetSegmentation()
    names = {each: segmentation.GetSegment(each).GetName() or "" for each in segmentation.GetSegmentIDs()}
    return {
        each: _LABEL_OF_NAME.get(name.strip().casefold()) or _LABEL_OF_ID.get(each, 0) for each, name in names.items()
    }


def _add_segment(node: Node, label: int, layer: Labelmap) -> str:
    segmentation, own = node.GetSegmentation(), SEGMENTS[label]
    segment, segment_id = slicer.vtkSegment(), segmentation.GenerateUniqueSegmentID(_IDS[label])
    segment.SetName(own.name)
    segment.SetColor(*(part / 255 for part in own.colour))
    segment.SetLabelValue(label)
    segment.AddRepresentation(_LABELMAP, layer)
    segmentation.AddSegment(segment, segment_id)
    if display := node.GetDisplayNode():
        display.SetSegmentOpacity2DFill(segment_id, _FILL.get(label, 1.0))
    return str(segment_id)


def _voxel_grid(image: Image) -> Labelmap:
    matrix, (columns, rows) = image.plane()
    return _grid(slicer.util.vtkMatrixFromArray(matrix), (0, columns - 1, 0, rows - 1, 0, 0))


def _volume_grid(volume: Node) -> Labelmap:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return _grid(matrix, volume.GetImageData().GetExtent())


def _grid(matrix: Any, extent: tuple[int, ...]) -> Labelmap:
    grid = slicer.vtkOrientedImageData()
    grid.SetExtent(*map(int, extent))
    grid.SetImageToWorldMatrix(matrix)
    return grid


def _matrix(grid: Labelmap) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    grid.GetImageToWorldMatrix(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


def _resampled(layer: Labelmap, grid: Labelmap) -> Labelmap:
    """The editor crops a layer to what is painted, and can give it finer pixels."""
    tools = slicer.vtkOrientedImageDataResample
    if tools.DoGeometriesMatch(layer, grid) and tools.DoExtentsMatch(layer, grid):
        return layer
    out = slicer.vtkOrientedImageData()
    if not tools.ResampleOrientedImageToReferenceOrientedImage(layer, grid, out):  # It lies outside the image.
        tools.ResampleOrientedImageToReferenceOrientedImage(slicer.vtkOrientedImageData(), grid, out)
    return out


def _values(layer: Labelmap) -> np.ndarray:
    return np.asarray(vtk_to_numpy(layer.GetPointData().GetScalars())).reshape(layer.GetDimensions()[1::-1])
