"""The kinds of head, and what a model folder says about each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from ..storage.rules import NOT_NEGATIVE
from .conformal import Calibration

OUTPUT_COUNTS = {"categories": 4, "regression": 1, "classification": 100, "ordinal": 100}


@dataclass(frozen=True)
class Head:
    """A linear layer on the features. The birads head has the kind categories; the vas head has any other.

    ``source`` (readers or categories) says what a VAS head was fitted to. A regression head has no spread of its
    own, and uses ``residual_sd``, its error on validation patients. ``calibrations`` is keyed by read-out, since
    each has its own scores; the birads head's key is its kind. ``site_spread`` is the SD between sites of a shift
    along the density axis; the calibrations are then those of the widened logits (see site_spread.py).
    """

    kind: str
    source: str | None = None
    residual_sd: Annotated[float | None, NOT_NEGATIVE] = None
    calibrations: Mapping[str, Calibration] = field(default_factory=dict)
    site_spread: float = 0.0
