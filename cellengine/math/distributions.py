"""Python's random generator, with distributions that give the same bits on every platform."""

import math
import random
from types import FunctionType

import cellengine.math as ours

_NAMES = vars(random) | {f"_{name}": getattr(ours, name) for name in ours.__all__}
"""The globals of `random`, which knows `math.log` as `_log`."""


def _with_our_maths(method: FunctionType) -> FunctionType:
    copy = FunctionType(method.__code__, _NAMES, None, method.__defaults__, method.__closure__)
    copy.__kwdefaults__ = method.__kwdefaults__
    return copy


_Distributions = type(
    "_Distributions",
    (random.Random,),
    {
        name: _with_our_maths(method)
        for name, method in vars(random.Random).items()
        if name == "gauss" or name.endswith("variate")
    },
)


class PortableRandom(_Distributions):  # type: ignore[misc,valid-type]
    """It draws as `random.Random` does, so results differ from that one's in the last bits at most.

    The methods here are those for which Python uses `**`.
    """

    def paretovariate(self, alpha: float) -> float:
        return float(ours.pow(1 - self.random(), -1 / alpha))

    def weibullvariate(self, alpha: float, beta: float) -> float:
        return float(alpha * ours.pow(-ours.log(1 - self.random()), 1 / beta))

    def gammavariate(self, alpha: float, beta: float) -> float:
        if not (0 < alpha < 1 and beta > 0):
            return float(super().gammavariate(alpha, beta))
        area = (math.e + alpha) / math.e
        while True:  # Ahrens and Dieter's rejection method, GS.
            place = area * self.random()
            x = ours.pow(place, 1 / alpha) if place <= 1 else -ours.log((area - place) / alpha)
            if self.random() <= (ours.exp(-x) if place <= 1 else ours.pow(x, alpha - 1)):
                return float(x * beta)
