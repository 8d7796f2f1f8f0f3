"""Split conformal calibration: one score for each patient, from predictions that were not fitted on her."""

import math
from dataclasses import dataclass

from ..errors import MammoDensityError

_ROUNDING = 1e-9  # 10 * 0.9 must count as 9.


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise MammoDensityError(f"The level must lie between 0 and 1, such as 0.9; found {level}.")


def patients_needed(level: float) -> int:
    """The fewest patients for which rank ceil((n + 1) level) exists: nine for 0.9."""
    return math.ceil(level / (1 - level) - _ROUNDING)


@dataclass(frozen=True)
class Calibration:
    """All the scores are kept, so that the level can be chosen afterwards."""

    calibrated_on: str
    scores: tuple[float, ...]

    def threshold(self, level: float) -> float | None:
        """The ceil((n + 1) level)-th smallest score, or ``None`` with too few patients for the level."""
        rank = math.ceil((len(self.scores) + 1) * level - _ROUNDING)
        return sorted(self.scores)[max(rank, 1) - 1] if 0 < len(self.scores) >= rank else None
