"""What a mask shows of the positioning: whether the whole breast is in the image, and which view it is."""

import numpy as np

from ..reasons import Reason
from .label_image import breast_of

_SURE_OF_VIEW = 1.0  # As logits.
_SURE_OF_MISLABEL = 1.5
_EDGE = 0.012  # Of the frame. Exports and film scans end in a few dark or clear pixels.
_MOST_CONTACT = {"front": 0.33, "bottom": 0.6, "top": 0.6}  # Of the breast's extent along that edge.
_ARTICLES = {"CC": "a CC", "MLO": "an MLO"}


def shown_view(oblique: float, least: float = _SURE_OF_VIEW) -> str | None:
    """``None`` when the picture leaves it open."""
    return None if abs(oblique) < least else "MLO" if oblique > 0 else "CC"


def view_reasons(labelled: str | None, oblique: float) -> list[Reason]:
    shown = shown_view(oblique, _SURE_OF_MISLABEL)
    if shown and labelled in _ARTICLES and shown != labelled:
        return [Reason("wrong_view", f"it is labelled {labelled}, but looks like {_ARTICLES[shown]} view")]
    return []


def cut_off_reasons(labels: np.ndarray, oblique: bool) -> list[Reason]:
    """For upright labels with the chest wall left. An oblique view always runs off the top, into the armpit."""
    contacts = edge_contacts(labels)
    edges = [edge for edge, most in _MOST_CONTACT.items() if contacts[edge] > most and not (oblique and edge == "top")]
    text = f"the breast runs off the image at the {' and the '.join(edges)}, so its areas are too small"
    return [Reason("cut_off", text)] if edges else []


def edge_contacts(labels: np.ndarray) -> dict[str, float]:
    """The share of the breast's height or depth that lies along each edge but the chest wall."""
    breast = breast_of(labels)
    height, depth = (max(int(breast.any(axis=axis).sum()), 1) for axis in (1, 0))
    rows, columns = (round(_EDGE * side) + 1 for side in breast.shape)
    return {
        "front": breast[:, -columns:].any(axis=1).sum() / height,
        "bottom": breast[-rows:].any(axis=0).sum() / depth,
        "top": breast[:rows].any(axis=0).sum() / depth,
    }
