"""DICOM's grey-scale pipeline, from stored values to brightness: rescale, VOI, inversion, padding (PS3.3 C.11)."""

from dataclasses import dataclass, replace

import numpy as np

from ...errors import UnusableImageError
from ...reasons import Reason
from .sizes import reduce, reduction_factor, sample

_DARK = 0.05


@dataclass(frozen=True)
class Window:
    """``function`` is LINEAR, LINEAR_EXACT or SIGMOID."""

    center: float
    width: float
    function: str = "LINEAR"

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.function == "SIGMOID":
            return 0.5 + 0.5 * np.tanh(2 * (values - self.center) / self.width)  # the logistic, without overflow
        if self.function == "LINEAR" and self.width > 1:
            return np.clip((values - self.center + 0.5) / (self.width - 1) + 0.5, 0, 1)
        return np.clip((values - self.center) / self.width + 0.5, 0, 1)

    def __str__(self) -> str:
        return f"{self.function} window {self.center:g}/{self.width:g}"


@dataclass(frozen=True)
class Table:
    """``first`` is the input that maps to the first entry."""

    first: int
    entries: tuple[int, ...]

    def look_up(self, values: np.ndarray) -> np.ndarray:
        indices = np.clip(np.rint(values) - self.first, 0, len(self.entries) - 1).astype(np.intp)
        return np.array(self.entries, dtype=np.float64)[indices]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        # The depth comes from the entries because vendors declare 16 bits for tables that use 12.
        return self.look_up(values) / ((1 << max(1, max(self.entries).bit_length())) - 1)

    def __str__(self) -> str:
        return "VOI table"


@dataclass(frozen=True)
class Display:
    """What a header says about showing its pixels. ``to_plain`` makes it JSON.

    ``inverted`` is MONOCHROME1, ``padding`` an inclusive range of stored values, and ``signal_falls`` says that
    lower values of a raw image mean more X-rays; with ``None``, the pixels tell.
    """

    bits_stored: int
    signed: bool = False
    slope: float = 1.0
    intercept: float = 0.0
    modality_table: Table | None = None
    voi_table: Table | None = None
    window: Window | None = None
    inverted: bool = False
    padding: tuple[int, int] | None = None
    raw: bool = False
    signal_falls: bool | None = False

    @property
    def stored_range(self) -> tuple[int, int]:
        lowest = -(1 << (self.bits_stored - 1)) if self.signed else 0
        return lowest, lowest + (1 << self.bits_stored) - 1

    def rescale(self, stored: np.ndarray) -> np.ndarray:
        stored = stored.astype(np.float64)
        return self.modality_table.look_up(stored) if self.modality_table else stored * self.slope + self.intercept

    def is_padding(self, stored: np.ndarray) -> np.ndarray:
        if self.padding is None:
            return np.zeros(stored.shape, dtype=bool)
        return (stored >= self.padding[0]) & (stored <= self.padding[1])

    def brightness(self, rescaled: np.ndarray, voi: Window | Table) -> np.ndarray:
        return 1 - voi(rescaled) if self.inverted else voi(rescaled)

    def deepened_for(self, stored: np.ndarray) -> "Display":
        """For compressed data that has more bits than its header says. A window that knows nothing of them goes."""
        lowest, highest = self.stored_range
        if stored.dtype.kind == "f" or (reach := max(int(stored.max()), -1 - int(stored.min()))) <= highest:
            return self
        deeper = replace(self, bits_stored=reach.bit_length() + self.signed)
        if self.window and np.mean(sample(stored) > highest) > 0.01:
            top = self.window.center + self.window.width / 2
            if top <= self.rescale(np.array([lowest, highest + 1])).max():
                return replace(deeper, window=None)
        return deeper

    @property
    def can_be_averaged(self) -> bool:
        """Whether stored values may be reduced before display: bright padding would leave a bright rim."""
        if self.padding is None:
            return True
        voi = self.voi_table or self.window
        if voi is None or self.raw:
            return False
        return bool(self.brightness(self.rescale(np.array(self.padding)), voi).max() < _DARK)


@dataclass(frozen=True, eq=False)
class Rendered:
    pixels: np.ndarray
    window: str
    warnings: tuple[Reason, ...] = ()


def render(stored: np.ndarray, display: Display) -> Rendered:
    """Stored values, or means of them, as float32 in 0..1."""
    probe = sample(stored)
    unpadded = display.rescale(probe[~display.is_padding(np.rint(probe))])
    if unpadded.size == 0 or np.ptp(probe) == 0:
        raise UnusableImageError("is blank: every pixel has the same value, or is padding")
    if display.raw:
        return _render_raw(stored, display, unpadded)
    air = unpadded.size < 0.95 * probe.size  # where air is padding, all the rest is breast
    breast = unpadded if air else _without_air(unpadded, display.inverted)
    offered = [voi for voi in (display.voi_table, display.window) if voi]
    for voi in offered:
        if _shows(voi, breast):
            return Rendered(_look_up(stored, display, voi), str(voi))
    cause = "its window misses the pixels' range" if offered else "it has no usable window"
    pixels = _look_up(stored, display, _robust_window(breast, unpadded, display.inverted))
    reason = Reason("no_window", f"{cause}, so the range of the breast's pixels was used")
    return Rendered(pixels, "range of the breast's pixels", (reason,))


def render_stored(stored: np.ndarray, display: Display, min_rows: int | None) -> Rendered:
    """Render at full resolution or, where ``min_rows`` allows, at less."""
    factor = reduction_factor(stored.shape, min_rows)
    if display.can_be_averaged:
        return render(reduce(stored, factor), display)
    rendered = render(stored, display)
    return replace(rendered, pixels=reduce(rendered.pixels, factor))


def stored_values(voxels: np.ndarray, display: Display, *, rescaled: bool, inverted: bool) -> np.ndarray:
    """Undo what ITK's readers do: they apply the rescale, and GDCM inverts MONOCHROME1 before that."""
    if rescaled and (display.slope, display.intercept) != (1, 0):
        voxels = np.rint((voxels - np.float64(display.intercept)) / display.slope).astype(np.int32)
    return sum(display.stored_range) - voxels if inverted else voxels


def _look_up(stored: np.ndarray, display: Display, voi: Window | Table, air: float = 0.0) -> np.ndarray:
    def show(values: np.ndarray) -> np.ndarray:
        shown = display.brightness(display.rescale(values), voi)
        return np.where(display.is_padding(values), air, shown).astype(np.float32)

    if display.bits_stored > 16:
        return show(stored)
    lowest, highest = display.stored_range
    table = show(np.arange(lowest, highest + 1))
    indices = np.rint(stored) if stored.dtype.kind == "f" else stored
    pixels = np.empty(stored.shape, dtype=np.float32)
    for start in range(0, len(stored), 64):  # in bands, so that the 64-bit indices stay in the cache
        band = slice(start, start + 64)
        table.take(indices[band].astype(np.intp) - lowest, mode="clip", out=pixels[band])
    return pixels


def _render_raw(stored: np.ndarray, display: Display, unpadded: np.ndarray) -> Rendered:
    """Keep the signal's zero, since a raw image means something only in proportion to it."""
    ends = display.rescale(np.array(display.stored_range))
    falls = (
        dark_rim_share(display.rescale(sample(stored))) > 0.5 if display.signal_falls is None else display.signal_falls
    )
    if falls:
        low, high = float(unpadded.min()), float(ends.max())
    else:
        low, high = 0.0, float(unpadded.max())
    linear = Window((low + high) / 2, max(high - low, 1e-6), "LINEAR_EXACT")
    return Rendered(_look_up(stored, replace(display, inverted=falls), linear, air=1.0), "raw signal")


def dark_rim_share(values: np.ndarray) -> float:
    """How much of a ring near the image's edge, most of which is air, is in the darker half of the range."""
    top, left = len(values) // 50, values.shape[1] // 50
    ring = np.concatenate([values[[top, -1 - top]].ravel(), values[:, [left, -1 - left]].ravel()])
    return float(np.mean(ring < np.percentile(values, [2, 98]).mean()))


def _without_air(values: np.ndarray, inverted: bool) -> np.ndarray:
    brightness = -values if inverted else values
    air, top = np.percentile(brightness, [1, 99.5])
    breast = values[brightness > air + _DARK * (top - air)]
    return breast if breast.size else values


def _shows(voi: Window | Table, breast: np.ndarray) -> bool:
    """Whether a fair part of the breast is neither black nor white, and its tissues can be told apart."""
    shown = voi(breast)
    grey = np.mean((shown > 0.01) & (shown < 0.99))
    return bool(grey > 0.05 and (np.ptp(shown) > 0.08 or np.ptp(breast) == 0))


def _robust_window(breast: np.ndarray, unpadded: np.ndarray, inverted: bool) -> Window:
    """The breast's range with a margin, so that neither the skin nor the densest tissue is clipped."""
    label = breast.min() if inverted else breast.max()  # burned-in text is saturated
    tissue = breast[breast != label]
    low, high = np.percentile(tissue if tissue.size else breast, [0.5, 99.5])
    margin = 0.15 * (high - low) or np.inf
    low, high = max(low - margin, unpadded.min()), min(high + margin, unpadded.max())
    return Window(float(low + high) / 2, max(float(high - low), 1e-6), "LINEAR_EXACT")
