"""What adapt and evaluate are given: a manifest, or images or a store with a table of labels."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import MammoDensityError
from ..exams.label_matching import LabelOptions, images_in, match_labels
from ..exams.scan import Inventory
from ..io.mammogram import ImageInfo
from ..io.tables.manifest import Manifest
from ..models.outputs import ImageOutputs
from ..pipeline.pipeline import Pipeline
from ..progress import Listener, Progress
from .store import Store, is_store


@dataclass(frozen=True)
class LabelledInput:
    """For a store, ``pipeline`` knows the images' outputs, and ``has_pixels`` is false."""

    manifest: Manifest
    pipeline: Pipeline
    has_pixels: bool = True

    def scan(self, progress: Progress) -> Inventory:
        if self.has_pixels:
            return self.pipeline.scan_manifest(self.manifest, progress)
        return self.pipeline.scan(self.manifest.images, progress)


def labelled_input(
    paths: Sequence[Path], options: LabelOptions, pipeline: Pipeline, listener: Listener
) -> LabelledInput:
    """Without a table of labels, every image counts, and has none."""
    table = None if options.labels is None else options.read()

    def manifest_of(infos: Sequence[ImageInfo]) -> Manifest:
        if table is None:
            return Manifest(paths[0], tuple(ImageInfo(info.path) for info in infos), ("path",))
        manifest, said = match_labels(table, infos, options)
        listener.notify(said)
        return manifest

    if not any(map(is_store, paths)):
        with listener.stage("Reading headers", "files") as progress:
            infos = images_in(paths, pipeline.read_header, progress)
        return LabelledInput(manifest_of(infos), pipeline)
    if len(paths) > 1:
        raise MammoDensityError("Give one store, or else files and folders.")
    with closing(Store(paths[0])) as store:
        infos = store.infos()
        manifest, uids = manifest_of(infos), {info.path: str(info.sop_instance_uid) for info in infos}
        known: dict[str, ImageOutputs] = {}
        for row in manifest.images:
            if (image := store.image(uids[row.path])) and (outputs := image.under(pipeline.summary)):
                known[row.path] = outputs
    return LabelledInput(_of_this_model(manifest, known, paths[0]), pipeline.knowing(known), has_pixels=False)


def _of_this_model(manifest: Manifest, known: dict[str, ImageOutputs], folder: Path) -> Manifest:
    lost = len(manifest.images) - len(known)
    why = f"Another model analysed {lost:,} of these images, and the store {folder} keeps no pixels."
    if not known:
        raise MammoDensityError(f"{why} Choose that model, or retrieve the exams again.")
    images = tuple(row for row in manifest.images if row.path in known)
    return replace(manifest, images=images, notes=(*manifest.notes, *[f"{why} They are left out."] * bool(lost)))
