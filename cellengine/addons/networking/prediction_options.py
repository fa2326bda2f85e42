"""The keys of game.yaml's `net` that concern the client's simulation and lag compensation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import pydantic

from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import MappingNode, Node
from cellengine.core.schema.option_value import read_options

_Seconds = Annotated[float, pydantic.Field(ge=0, le=10)]
PREDICTION_KEYS = {
    "predict": bool | None,
    "interpolation_delay": _Seconds | None,
    "max_extrapolation": _Seconds,
    "smoothing": _Seconds,
    "max_rewind": _Seconds,
}


@dataclass(frozen=True)
class PredictionOptions:
    """Times are in seconds. None leaves the choice to the engine."""

    predict: bool | None = None
    interpolation_delay: float | None = None
    max_extrapolation: float = 0.1
    smoothing: float = 0.2
    max_rewind: float = 1.5


def read_prediction(entries: Mapping[str, Node], report: Report) -> PredictionOptions:
    """From the entries of `net`, of which it takes `PREDICTION_KEYS`."""
    own = {key: node for key, node in entries.items() if key in PREDICTION_KEYS}
    table = MappingNode(1, own, {key: node.line for key, node in own.items()})
    return PredictionOptions(**read_options(table, PREDICTION_KEYS, report, "net"))
