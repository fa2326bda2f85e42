"""The keys of game.yaml's `net` that concern the client's simulation and lag compensation."""

from dataclasses import dataclass
from typing import Annotated, get_type_hints

import pydantic

_Seconds = Annotated[float, pydantic.Field(ge=0, le=10)]


@dataclass(frozen=True)
class PredictionOptions:
    """Times are in seconds. None means that the engine chooses."""

    predict: bool | None = None
    interpolation_delay: _Seconds | None = None
    max_extrapolation: _Seconds = 0.1
    smoothing: _Seconds = 0.2
    max_rewind: _Seconds = 1.5


PREDICTION_KEYS = get_type_hints(PredictionOptions, include_extras=True)
