"""The numpy that a game's systems import acts as numpy does, whatever it is given."""

import copy
import pickle
import sys

import numpy as np
import pytest


@pytest.fixture(scope="module")
def game_code(trial):
    world = trial("pass", "", "import numpy as np, numpy.fft\ndef times(a, b): return a @ b").world(jit=False)
    return sys.modules[type(world.system("Subject")).__module__]


def assert_alike(found, expected):
    assert (type(found), found.dtype, found.shape) == (type(expected), expected.dtype, expected.shape)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_add_in_a_fixed_order(game_code, dtype):
    rng = np.random.default_rng(1)
    for length in (1, 3, 8, 21, 64):
        a, b = rng.random((5, length)).astype(dtype), rng.random((9, length)).astype(dtype).T
        for right in b, b[:, :2], b[:, 0]:
            for left in a, a[0]:
                terms = [np.multiply.outer(left[..., step], right[step]) for step in range(length)]
                expected = sum(terms[1:], terms[0]) if terms[0].ndim else (left * right).sum()
                assert_alike(found := game_code.times(left, right), left @ right)
                assert (found == expected).all()
    long, square = rng.random(5003).astype(dtype), rng.random((70, 70)).astype(dtype)
    assert_alike(game_code.np.dot(long, long), long @ long)
    assert_alike(game_code.np.linalg.norm(long), np.linalg.norm(long))
    assert_alike(game_code.times(square, square), square @ square)


@pytest.mark.parametrize(
    "call",
    [
        "np.exp(np.zeros((0, 2), 'f4'))",
        "np.exp(np.float32(1.5))",
        "np.exp(np.arange(6, dtype='>f4').reshape(2, 3).T)",
        "np.exp(np.arange(3.0), dtype='f4')",
        "np.exp(np.arange(3.0), np.zeros((2, 3), 'f4'))",
        "np.exp(np.arange(3.0), out=(np.zeros(3),), where=[True, False, True])",
        "np.exp(np.ma.array([1.0, 2.0], mask=[0, 1]))",
        "np.exp(True)",
        "np.power(np.float32(3), 2)",
        "np.power(np.arange(3), 2.0)",
        "np.power(np.float32([1, 2]), 0.1)",
        "np.power(2, np.int64(5))",
        "np.power.outer([1.0, 2.0], [3, 4])",
        "np.linalg.norm([[3, 4], [1, 2]])",
        "np.linalg.norm(np.float16([3, 4]))",
        "np.dot([np.inf, 1.0], [1, 2])",
        "np.dot(np.ones((2, 2, 2)), np.ones(2))",
        "np.dot(np.ones(2), np.ones((2, 2)), out=np.zeros(2))",
        "np.fft.fft([1.0, 2.0])",
    ],
)
def test_calls_give_what_numpy_gives(game_code, call):
    assert_alike(eval(call, {"np": game_code.np}), eval(call))


def test_errors_and_warnings_are_numpys(game_code):
    theirs, large = game_code.np, np.full((2, 2), 1e30, np.float32)
    for call in (
        lambda: theirs.exp(large),
        lambda: theirs.exp(np.float32(100)),
        lambda: game_code.times(large, large),
        lambda: game_code.times(large[0], large[0]),
    ):
        with pytest.warns(RuntimeWarning, match="overflow"):
            assert np.isinf(call()).all()
    with pytest.raises(TypeError):
        theirs.exp(None)
    with pytest.raises(ValueError, match="mismatch"):
        game_code.times(large, np.ones(3))


def test_the_functions_pass_for_numpys(game_code):
    for function in game_code.np.arctan2, game_code.np.dot, game_code.np.linalg.norm:
        assert pickle.loads(pickle.dumps(function)) is copy.deepcopy(function) is function
    assert isinstance(game_code.np.sin, np.ufunc) and game_code.np.sin.__name__ == "sin"
