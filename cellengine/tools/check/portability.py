"""Finds the maths in a tick system whose last bits depend on the platform or the processor."""

import cmath
import math
import operator
import re
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

import cellengine.math
from cellengine.compiler.native.definition import NativeDefinition
from cellengine.core.errors import Problem
from cellengine.core.parsing.powers import MATRIX_PRODUCT
from cellengine.core.plugin.random_modules import RandomFunction
from cellengine.math.for_numpy import FUNCTIONS
from cellengine.standard.api import Game
from cellengine.tools.check.determinism import tick_problems
from cellengine.tools.check.reach import Use


def _each(module: Any, names: str, fix: str) -> dict[int, str]:
    return {id(getattr(module, name)): fix for name in names.split()}


def _use_ours(name: str) -> str:
    return f"Use cellengine.math.{name}, which takes numbers and arrays."


_FIXES = {
    id(getattr(module, name)): _use_ours(name)
    for module in (math, np)
    for name in cellengine.math.__all__
    if hasattr(module, name)
}
_FIXES |= _each(np, "float_power", _use_ours("pow")) | _each(operator, "pow ipow", "Use the operator **.")
_FIXES |= _each(np, "angle", _use_ours("atan2")) | _each(np.linalg, "norm", _use_ours("hypot"))
for _module, _names in (
    (np, "logaddexp logaddexp2 sinc logspace geomspace"),
    (math, "erf erfc gamma lgamma"),
    (
        cmath,
        "exp log log10 sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh phase polar rect",
    ),
):
    _FIXES |= _each(_module, _names, "Write it with the functions of cellengine.math.")
_UNFUSED = "For floats, write it with +, * and sum(), which are never fused."
_FIXES |= _each(np, "interp dot vdot inner matmul einsum tensordot convolve correlate", _UNFUSED)
_FIXES |= _each(np.linalg, "det inv pinv solve lstsq", _UNFUSED)
_DISTRIBUTIONS = re.compile(
    "(standard_|noncentral_|multivariate_|log)?(cauchy|chisquare|exponential|f|gamma|normal|t)"
    "|beta|dirichlet|gumbel|laplace|logistic|pareto|power|randn|rayleigh|vonmises|wald|weibull"
)
"""Those of `numpy.random` whose results come out of the C library."""
_PRODUCTS = np.matmul, FUNCTIONS["dot"], FUNCTIONS["matmul"]


def unportable(game: Game) -> Iterator[Problem]:
    return tick_problems(game, _fault)


def _is_native(function: FunctionType) -> bool:
    """In a native function, numpy's and Python's maths compile to the engine's."""
    holder = function.__globals__.get(function.__name__)
    return isinstance(holder, NativeDefinition) and holder.function is function


def _fault(use: Use) -> tuple[str, str] | None:
    value = use.target.value
    if MATRIX_PRODUCT in getattr(use.function, "__builtins__", ()) and any(
        value is each for each in _PRODUCTS
    ):
        # The engine works out all but the products of large matrices, which are for `update_all`.
        value = np.matmul if use.function.__name__ == "update_all" else None
    fix = _FIXES.get(id(value))
    if isinstance(value, RandomFunction) and _DISTRIBUTIONS.fullmatch(value.__name__):
        fix = "Use Python's random, or work it out from self.random(count) with cellengine.math."
    if use.kind != "read" or not fix or _is_native(use.function):
        return None
    return (
        f"the last bits of {use.target.label} differ between machines, so a replay may not match on another",
        fix,
    )
