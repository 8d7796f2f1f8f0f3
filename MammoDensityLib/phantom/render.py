"""One view of a breast, as a processed digital mammogram shows it. The numbers were chosen by eye."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .anatomy import FIELD_MM, Anatomy, Build, lay_out
from .texture import power_law, standardised, strands

VIEWS = (("R", "CC"), ("L", "CC"), ("R", "MLO"), ("L", "MLO"))


@dataclass(frozen=True, eq=False)
class Picture:
    """``pixels`` lie in 0..1. The percentage of density is the area of ``dense`` over that of ``tissue``."""

    pixels: np.ndarray
    dense: np.ndarray
    tissue: np.ndarray


def render(
    build: Build,
    laterality: str,
    view: str,
    percent_dense: float,
    rows: int,
    random: np.random.Generator,
    difficulty: float = 0.0,
) -> Picture:
    """``difficulty``, from 0 to 1, fades the dense tissue and adds clutter that resembles it."""
    anatomy = lay_out(build, view, rows, random)
    tissue = anatomy.tissue
    bundles = standardised(strands(anatomy, 1100, 17, 2.6, random, scatter=0.33, wander=0.11), tissue)
    ducts = standardised(strands(anatomy, 4000, 14, 1.0, random, scatter=0.38, wander=0.15), tissue)
    excess = _glandularity(anatomy, bundles, ducts, random)
    excess -= np.quantile(excess[tissue], 1 - percent_dense / 100)

    # Thick glandular tissue is confluent, and masks the fine structure that shows in fat.
    showing = 1 - 0.7 * expit(excess - 1.5)
    gland = 0.15 * expit(2 * excess) + 0.36 * np.tanh(np.logaddexp(0, excess) / 3.2)
    gland *= 1 + 0.04 * showing * ducts + 0.09 * power_law(anatomy, 3.2, 30, random)
    fat = 0.22 + showing * _stroma(anatomy, bundles, ducts, random)
    inside = fat + (1 - 0.6 * difficulty) * gland + _muscle(anatomy, random)
    if difficulty:
        inside += difficulty * (0.08 + 0.05 * power_law(anatomy, 3, 60, random))
    pixels = _within_skin(anatomy, inside) * (1 + 0.02 * random.standard_normal(tissue.shape, dtype=np.float32))
    maps = np.clip(pixels, 0, 1).astype(np.float32), tissue & (excess > 0), tissue
    air = (0, 0), (0, round(FIELD_MM[1] / anatomy.pixel_mm) - tissue.shape[1])
    return Picture(*(np.pad(part, air)[:, :: -1 if laterality == "R" else 1] for part in maps))


def _glandularity(anatomy: Anatomy, bundles: np.ndarray, ducts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Highest in a cone behind the nipple that leans to the upper outer quadrant. Fat lines the skin and the muscle."""
    depth = anatomy.nipple.real
    offset = (anatomy.points - anatomy.nipple) / depth
    cone = -5.0 * np.abs(offset + 0.28 + 0.06j) ** 2 + 0.9 * expit(-8 * (offset.imag + 0.2))
    behind_nipple = np.exp(-((np.abs(offset) / 0.16) ** 2))
    under_skin = 5 * np.exp(-np.maximum(anatomy.under_skin_mm, 0) / 8) * (1 - behind_nipple)
    before_muscle = 4 * expit(anatomy.in_muscle_mm / 7 + 1.5) + 2 * np.exp(-anatomy.points.real / 14)
    lobules = strands(anatomy, 260, 12, 4.5, random, scatter=0.45)
    texture = 0.75 * power_law(anatomy, 3.1, 65, random) + 0.38 * bundles + 0.26 * ducts - 0.7 * lobules
    return cone - under_skin - before_muscle + texture


def _stroma(anatomy: Anatomy, bundles: np.ndarray, ducts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    ligaments = strands(anatomy, 1500, 28, 0.5, random, scatter=0.4, wander=0.14)
    vessels = strands(anatomy, 9, 130, 1.5, random, scatter=0.5, wander=0.16)
    mottle = 0.015 * power_law(anatomy, 2.6, 30, random) + 0.006 * bundles + 0.008 * ducts
    return mottle + 0.05 * ligaments + 0.06 * vessels


def _muscle(anatomy: Anatomy, random: np.random.Generator) -> np.ndarray:
    """Thicker towards the wall, with fibres that fan out from its lower end."""
    depth = anatomy.in_muscle_mm
    fan = np.angle(anatomy.points - (1.5j * anatomy.nipple.imag - 25))
    fibres = np.interp(fan, np.linspace(-1.6, -1.1, 70), random.standard_normal(70)).astype(np.float32)
    return expit(depth / 0.9) * (0.1 + 0.24 * np.tanh(np.maximum(depth, 0) / 28) + 0.009 * fibres)


def _within_skin(anatomy: Anatomy, inside: np.ndarray) -> np.ndarray:
    """The compressed breast rounds off towards its edge; the skin, seen edge on, is a thin bright line."""
    depth = anatomy.under_skin_mm
    thickness = np.sqrt(1 - (1 - np.clip(depth / 24, 0, 1)) ** 2)
    skin = 0.16 * np.exp(-(((depth - 0.7) / 1.1) ** 2)) + 0.05 * np.exp(-np.abs(depth) / 4)
    breast = np.clip(0.5 + depth / max(anatomy.pixel_mm, 0.8), 0, 1) * (inside * (0.45 + 0.55 * thickness) + skin)
    offset = anatomy.points - anatomy.nipple
    nipple = np.sqrt(np.maximum(1 - (offset.real / 4.5) ** 2 - (offset.imag / 6.5) ** 2, 0))
    return breast + 0.17 * nipple
