"""Sums every maths function into f64 fields: compiled, in Python and on arrays.

Each sum is halved first, so that the last bit of a new result is not rounded away.
"""

import math
import random

import numpy as np

from cellengine import System


def results(unit, wide):
    """`unit` is between 0 and 1, and `wide` has any size."""
    signed, large = 2 * unit - 1, 1 / unit
    return (
        math.sin(20 * signed),
        math.cos(20 * signed),
        math.tan(20 * signed),
        math.sin(wide),
        math.asin(signed),
        math.acos(signed),
        math.atan(large),
        math.atan2(signed, 0.3 - unit),
        math.sinh(3 * signed),
        math.cosh(3 * signed),
        math.tanh(3 * signed),
        math.asinh(large),
        math.acosh(large),
        math.atanh(signed),
        math.exp(3 * signed),
        math.exp2(3 * signed),
        math.expm1(signed),
        math.log(wide),
        math.log(unit, 3),
        math.log2(unit),
        math.log10(unit),
        math.log1p(signed),
        math.pow(unit, 1.7),
        unit**signed,
        math.cbrt(signed),
        math.hypot(unit, signed),
        math.hypot(unit, signed, 0.3),
        math.dist((unit, 0.2), (0.7, signed)),
    )


class Arguments(System):
    cells = ["sums"]

    def start(self):
        self.world.spawn_many(None, 64, sums={})

    def update_all(self, sums):
        sums.unit = 0.001 + 0.998 * self.random(len(sums))
        sums.wide = np.ldexp(
            1 + self.random(len(sums)), (self.random(len(sums)) ** 4 * 1000).astype(np.int32)
        )


class Compiled(System):
    cells = ["sums"]

    def update(self, sums):
        for index, result in enumerate(results(sums.unit, sums.wide)):
            sums.compiled[index] = sums.compiled[index] / 2 + result


class InPython(System):
    cells = ["sums"]

    def update_all(self, sums):
        pairs = zip(sums.unit.tolist(), sums.wide.tolist(), strict=True)
        sums.in_python = sums.in_python / 2 + [results(*pair) for pair in pairs]


class OnArrays(System):
    cells = ["sums"]

    def update_all(self, sums):
        sums.on_arrays = sums.on_arrays / 2 + np.transpose(results(sums.unit, sums.wide))


class Distributions(System):
    cells = ["sums"]

    def update_all(self, sums):
        sums.drawn[self.tick % len(sums)] = [
            random.gauss(0, 1),
            random.lognormvariate(0, 1),
            random.expovariate(2),
            random.vonmisesvariate(1, 2),
            random.gammavariate(0.5, 2),
            random.betavariate(2, 3),
            random.paretovariate(1.5),
            random.weibullvariate(1, 1.5),
            random.Random(self.tick).gauss(0, 1),
        ]
