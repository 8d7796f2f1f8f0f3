"""MammoDensity in MONAI's pipelines and bundles. Nothing else imports this, since MONAI takes seconds to load."""

from ..extras import require

require("torch", "MammoDensityLib.monai")
require("monai", "MammoDensityLib.monai")

from .density_network import DensityNetwork
from .evaluator import DensityEvaluator
from .export_bundle import find_bundle
from .transforms import LoadMammogramd, ScoreMammogramd

__all__ = ["DensityEvaluator", "DensityNetwork", "LoadMammogramd", "ScoreMammogramd", "find_bundle"]
