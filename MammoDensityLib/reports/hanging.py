"""How a radiologist expects an exam to hang: back to back, the right breast on the left, CC before MLO."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from PIL import Image, ImageOps

from ..preprocessing.orientation import chest_wall_is_right, leans_right
from ..results import ImageResult, Preview
from .overlay import draw_mask

_VIEW_ORDER = {"CC": 0, "MLO": 1}


def hanging(images: Sequence[ImageResult]) -> list[list[ImageResult]]:
    """Pairs of one view, right before left. An image with no partner, or of unknown side, hangs alone."""
    views: dict[str, dict[str | None, list[ImageResult]]] = defaultdict(lambda: defaultdict(list))
    for image in sorted(images, key=_height):
        views[image.view or ""][image.laterality].append(image)
    groups = []
    for view in sorted(views, key=lambda view: (_VIEW_ORDER.get(view, len(_VIEW_ORDER)), not view, view)):
        groups += [[*filter(None, pair)] for pair in zip_longest(views[view]["R"], views[view]["L"])]
        groups += [[image] for image in views[view][None]]
    return groups


def _height(image: ImageResult) -> int:
    """Where the headers name no view, this still pairs like with like: an MLO is taller than a CC."""
    breast = image.preview.breast if image.preview else None
    return 0 if breast is None else int(breast.any(axis=1).sum())


def hangs_mirrored(image: ImageResult, preview: Preview) -> bool:
    if not image.laterality or image.unfamiliar:
        return False
    right = chest_wall_is_right(preview.picture / 255) if preview.breast is None else leans_right(preview.breast)
    return right != (image.laterality == "R")


def outlined(image: ImageResult, preview: Preview) -> Image.Image:
    """The picture as it hangs, with the outlines of its mask."""
    picture = Image.fromarray(preview.picture).convert("RGBA")
    if preview.tissue is not None:
        picture.alpha_composite(draw_mask(preview.tissue, preview.picture.shape).convert("RGBA"))
    return (ImageOps.mirror(picture) if hangs_mirrored(image, preview) else picture).convert("RGB")
