"""The maths functions as Python calls them, with numbers and with arrays."""

import copy
import inspect
import math
import pickle
import random
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import cellengine.math as ours
from cellengine.math.distributions import PortableRandom
from cellengine.math.from_python import power


@pytest.mark.parametrize(
    "half", [Fraction(1, 2), Decimal("0.5"), np.float32(0.5), np.float64(0.5), np.array(0.5)]
)
def test_any_real_number_gives_a_float(half):
    for result, expected in [
        (ours.sin(half), ours.sin(0.5)),
        (ours.pow(4, half), 2),
        (ours.log(half, 2), -1),
    ]:
        assert type(result) is float and result == expected


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *(("sin", each) for each in [(), (1, 2), ("1",), (None,), (1j,), (10**400,), (True,), (-1,)]),
        *(
            ("log", each)
            for each in [(), (8, 1), (8, 0), (0, 2), (8, math.inf), (10**400,), (10**400, 10**100)]
        ),
        *(("hypot", each) for each in [(), (-2,), (1, 2, 2), (1,) * 400, (1, "2"), (math.nan, math.inf)]),
        *(("dist", each) for each in [([0, 0], [3, 4]), ((0,), (1, 2)), ((0, 0), 1), ((1,) * 4, (2,) * 4)]),
        *[("pow", (1, "x")), ("pow", (math.nan, 0)), ("atan2", (1,)), ("log2", (2**5000,)), ("exp", (1000,))],
    ],
)
def test_unusual_calls_end_as_pythons_do(name, arguments):
    try:
        expected = getattr(math, name)(*arguments)
    except (ArithmeticError, TypeError, ValueError) as failure:
        with pytest.raises(type(failure)):
            getattr(ours, name)(*arguments)
    else:
        assert getattr(ours, name)(*arguments) == pytest.approx(expected, rel=1e-15)


def test_they_are_ordinary_functions():
    assert pickle.loads(pickle.dumps(ours.sin)) is copy.deepcopy(ours.sin) is ours.sin
    assert repr(ours.sin) == "<built-in function sin>" and ours.sin.__doc__.startswith("The sine")
    assert all("out" in inspect.signature(getattr(ours, name)).parameters for name in ours.__all__)


def test_a_function_is_still_found_in_a_dict_once_it_is_compiled():
    script = "from cellengine.math import sin; table = {sin: 7}; sin(1); print(table[sin])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "7\n"


def test_arrays_are_broadcast_and_keep_their_type():
    y, x = np.arange(3.0)[:, None], np.arange(8)[::-2]
    assert ours.atan2(y, x).tolist() == [[ours.atan2(a, b) for b in x] for a in y[:, 0]]
    single = np.float32([0.1, 2, 1e30])
    assert ours.sin(single).tolist() == [np.float32(ours.sin(each)) for each in single]
    results = (
        ours.pow(single, 2.5),
        ours.hypot(single, np.ones(3)),
        ours.exp([1, 2]),
        ours.cos(np.zeros((0, 2))),
    )
    assert [each.dtype for each in results] == [np.float32, np.float64, np.float64, np.float64]
    assert ours.log([8, 0], 2).tolist() == [3, -math.inf]
    assert ours.dist((0, 0), ([3, 5], [4, 12])).tolist() == [5, 13]
    assert [ours.hypot(*[[-1.0]] * count)[0] for count in range(1, 6)] == np.sqrt(range(1, 6)).tolist()


def test_out_takes_the_result_and_may_overlap():
    values = np.arange(5.0)
    expected, target = ours.cos(values[:-1]), values[1:]
    assert ours.cos(values[:-1], out=target) is target and (target == expected).all()
    assert ours.exp(0, out=np.zeros(2, np.float32)).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ours.sin([1j]), TypeError, "real numbers"),
        (lambda: ours.sin([1], [2]), TypeError, "2 arguments"),
        (lambda: ours.sin([1], out=np.zeros(1, int)), TypeError, "array of floats"),
        (lambda: ours.sin([1, 2], out=np.zeros(3)), ValueError, "broadcast"),
        (lambda: ours.hypot([1, 2], [1, 2, 3]), ValueError, "broadcast"),
    ],
)
def test_mistakes_with_arrays(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize(
    "arguments",
    [
        *[(3, 50), (2, -2), (2.0, 3), (-8, 0.5), (0, -1), (0.0, -1.0), (10.0, 400), (10**400, -1), (True, 2)],
        *[
            (3, 4, 5),
            (Fraction(2, 3), 2),
            (2.0, Fraction(2)),
            (Decimal(2), 2),
            ("a", 2),
            (math.inf, 2),
            (1j, 2),
        ],
        *[
            (np.float32(4), 1.5),
            (np.int64(3), 3),
            (np.arange(3), 3),
            (np.float32([4, 9]), 0.5),
            (4, np.ones(2)),
        ],
    ],
)
def test_a_power_has_pythons_type_and_errors(arguments):
    try:
        expected = pow(*arguments)
    except (ArithmeticError, TypeError) as failure:
        with pytest.raises(type(failure)):
            power(*arguments)
    else:
        assert repr(power(*arguments)) == repr(expected)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *[("gauss", ()), ("normalvariate", (1, 2)), ("expovariate", (2,)), ("paretovariate", (1.5,))],
        *[("weibullvariate", (2, 1.5)), ("gammavariate", (0.3, 2)), ("gammavariate", (3, 2))],
        *[("betavariate", (0.5, 2)), ("vonmisesvariate", (1, 2)), ("lognormvariate", (0, 1))],
    ],
)
def test_distributions_draw_what_pythons_do(name, arguments):
    mine, pythons = (getattr(kind(3), name) for kind in (PortableRandom, random.Random))
    drawn = [mine(*arguments) for _ in range(100)]
    assert drawn == pytest.approx([pythons(*arguments) for _ in range(100)], rel=1e-12)
