"""Each maths function is within one unit in the last place, and gives Python's special values and errors."""

import itertools
import math
import os
import runpy
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest

import cellengine.math as ours

COUNT = int(os.environ.get("CELLENGINE_MATHS_CASES", "60"))
"""Of each kind of argument."""
TWO = ("atan2", "hypot", "pow")
NAMES = [name for name in ours.__all__ if name != "dist"]
TRUE = {
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "exp2": lambda x: mp.power(2, x),
    "log2": lambda x: mp.log(x, 2),
    "pow": mp.power,
}
SPECIAL = [0.0, 5e-324, 2.0**-1022, 1e-200, 0.5, 1.0, 2.0, 2.5, 3.0, 710.0, 746.0, 2.0**53, 1e300, math.inf]
SPECIAL += [1 - 2.0**-53, 1 + 2.0**-52, 709.782712893384, 709.7827128933841, 1024.0, 1.7976931348623157e308]
SPECIAL += [*(-each for each in SPECIAL), math.nan]


def arguments(name):
    random = np.random.default_rng(15)

    def between(low, high):
        return random.uniform(low, high, COUNT)

    def sizes(low, high):
        return np.ldexp(between(1, 2), random.integers(low, high, COUNT)) * random.choice([-1, 1], COUNT)

    if name == "pow":
        bases = np.concatenate(
            [abs(sizes(-1074, 1024)), between(0.6, 1.5), 1 + sizes(-52, -2), between(0, 20)]
        )
        extreme = random.uniform(-745, 709.7, len(bases)) / np.log(bases)
        return np.concatenate([bases, between(0, 9), between(-9, 9)]), np.concatenate(
            [extreme, between(-4, 4), np.rint(between(-40, 40))]
        )
    if name in TWO:
        near = sizes(-1074, 1022)
        return (
            np.concatenate([between(-4, 4), sizes(-1074, 1023), near, sizes(-70, 0), sizes(-1074, -1000)]),
            np.concatenate(
                [
                    between(-4, 4),
                    sizes(-1074, 1023),
                    near * between(-2, 2),
                    between(-4, 4),
                    sizes(-1074, -900),
                ]
            ),
        )
    kinds = [between(-1, 1), between(-8, 8), sizes(-60, 40), sizes(-1074, 1024), sizes(-1074, -1020)]
    kinds += [1 + sizes(-53, -1), sizes(-53, -1) - 1, between(-750, 712), between(-1080, 1024)]
    if name in ("sin", "cos", "tan"):
        kinds += [np.rint(sizes(0, 26)) * (np.pi / 2), sizes(21, 25), between(0.7, 0.87)]
        kinds += [[6381956970095103 * 2.0**797, 45.553093477052]]  # Very near to multiples of pi / 2.
    return (np.concatenate(kinds),)


def outcome(function, *numbers):
    try:
        return function(*numbers)
    except (ValueError, OverflowError) as failure:
        return type(failure)


def error_in_ulps(name, numbers, result):
    with mp.workprec(200):
        true = (TRUE.get(name) or getattr(mp, name))(*map(mp.mpf, numbers))
        last_place = mp.ldexp(1, max(mp.frexp(true)[1] - 53, -1074) if true else -1074)
        return float(abs(result - true) / last_place)


@pytest.mark.every_case
@pytest.mark.parametrize("name", NAMES)
def test_within_one_ulp_and_the_same_on_arrays(name):
    function, columns, worst = getattr(ours, name), arguments(name), (0, ())
    for *numbers, in_array in zip(*(each.tolist() for each in (*columns, function(*columns))), strict=True):
        result, standard = outcome(function, *numbers), outcome(getattr(math, name), *numbers)
        if isinstance(standard, type):
            assert result is standard and not math.isfinite(in_array), numbers
        else:
            assert result.hex() == in_array.hex(), numbers
            worst = max(worst, (error_in_ulps(name, numbers, result), numbers))
    print(name, worst)
    assert 0 < worst[0] < 1, worst


@pytest.mark.every_case
@pytest.mark.parametrize("name", NAMES)
def test_special_values_and_errors_are_pythons(name):
    function, cases = getattr(ours, name), list(itertools.product(SPECIAL, repeat=1 + (name in TWO)))
    with np.errstate(all="ignore"):
        numpys = getattr(np, name)(*np.transpose(cases)).tolist()
    for numbers, in_array, ieee in zip(cases, function(*np.transpose(cases)).tolist(), numpys, strict=True):
        standard = outcome(getattr(math, name), *numbers)
        result = outcome(function, *numbers)
        if isinstance(standard, type):
            assert (result, repr(in_array)) == (standard, repr(ieee)), numbers
        elif standard == 0 or not math.isfinite(standard):
            assert repr(result) == repr(in_array) == repr(standard), numbers
        else:
            assert result == in_array == pytest.approx(standard, rel=1e-15, abs=5e-324), numbers


def test_results_that_a_float_holds_are_exact():
    assert [ours.pow(10, n) for n in range(-22, 23)] == [float(f"1e{n}") for n in range(-22, 23)]
    assert [ours.log10(float(f"1e{n}")) for n in range(-300, 309)] == list(range(-300, 309))
    exponents = np.arange(-1074, 1024)
    twos = np.ldexp(1.0, exponents)
    assert (ours.pow(2, exponents) == twos).all() and (ours.exp2(exponents) == twos).all()
    assert (ours.log2(twos) == exponents).all()
    whole = np.arange(-1500, 1500)
    assert (ours.cbrt(whole**3) == whole).all() and (ours.pow(whole**2, 0.5) == abs(whole)).all()
    assert all((ours.pow(whole, n) == whole**n).all() for n in range(6))
    assert (ours.hypot(3 * whole, 4 * whole) == 5 * abs(whole)).all()
    assert (ours.sin(0), ours.cos(0), ours.exp(0), ours.log(1), ours.log(math.e)) == (0, 1, 1, 0, 1)
    assert (ours.sin(math.pi / 2), ours.cos(math.pi), ours.exp(1), ours.log(8, 2)) == (1, -1, math.e, 3)
    assert ours.atan2(0, -1) == ours.acos(-1) == 2 * ours.asin(1) == 4 * ours.atan(1) == math.pi


def test_the_constants_are_what_the_script_derives():
    script = runpy.run_path(str(Path(__file__).with_name("derive_constants.py")))
    assert script["TARGET"].read_text() == script["source"]()
