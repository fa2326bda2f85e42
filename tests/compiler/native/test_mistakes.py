"""Every mistake gives an exception that names its place."""

import signal
import traceback

import numpy as np
import pytest

from cellengine import CellEngineError, native

OUTSIDE = """
def half(n: int): return n // 2
class Ring(NamedTuple("Pair", [("a", int), ("b", int)])):
    def __getitem__(self, at): return self.b if at % 2 else self.a
class Unit(NamedTuple("Pair", [("a", int), ("b", int)])):
    def __new__(cls, a, b): return super().__new__(cls, 1, 0)
"""


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("a[n + 3] = 1", IndexError, "index 3 is out of bounds for axis 0 with size 3"),
        ("return a[n - 4]", IndexError, "index -4 is out of bounds"),
        ("return np.zeros((2, 5))[1, n + 5]", IndexError, "axis 1 with size 5"),
        ("return (1, 2)[n + 2]", IndexError, "a tuple of 2"),
        ("return 1 // n", ZeroDivisionError, "by zero"),
        ("return 1.5 % n", ZeroDivisionError, "by zero"),
        ("return n ** -1", ZeroDivisionError, "negative power"),
        ("return (n - 2**62) * 2 // -1", OverflowError, "more than 64 bits"),
        ("return (n + 3) ** 50", OverflowError, "more than 64 bits"),
        ("return 1 << n + 63", OverflowError, "more than 64 bits"),
        ("return ((n + 2**62) * 4 + 0.5) % 8", OverflowError, "more than 64 bits"),
        ("return (n + 2**62) * 4 % 7", OverflowError, "more than 64 bits"),
        ("return ((n + 2**62) * 4 >> 60) & 255", OverflowError, "more than 64 bits"),
        ("return 1 << n - 1", ValueError, "negative shift"),
        ("a[0] = n + 256", OverflowError, "256 does not fit in u8"),
        ("return int(math.inf * n)", ValueError, "NaN"),
        ("return round(1e30 + n)", OverflowError, "does not fit"),
        ("return math.sqrt(n - 1)", ValueError, "domain"),
        ("return math.log(n)", ValueError, "domain"),
        ("return math.exp(n + 1000)", OverflowError, "range"),
        ("return np.zeros(n - 1)", ValueError, "negative"),
        ("return np.zeros((2**40, 2**40 + n))", ValueError, "too large"),
        ("return np.zeros(2**58 + n)", MemoryError, "no room"),
        ("return a[::n]", ValueError, "step"),
        ("a[:] = a[1:]", ValueError, "2 values"),
        ("return a.reshape(2, n + 2)", ValueError, "shape"),
        ("return max(a[:n])", ValueError, "empty"),
        ("p, q = a", ValueError, "3 values"),
        ("for i in range(0, 5, n): pass", ValueError, "zero"),
        ("return (None if n == 0 else 1) + 1", TypeError, "None"),
        ("return late", UnboundLocalError, "late"),
    ],
)
def test_a_mistake_while_running_names_the_line(function, line, error, message):
    module = function("a, n: int", f"if n: late = 1\n{line}  # here")
    with pytest.raises(error, match=message) as caught:
        module.f(np.zeros(3, np.uint8), 0)
    last = traceback.extract_tb(caught.tb)[-1]
    assert str(caught.value).startswith(module.place("# here") + ": ")
    assert (f"{last.filename}:{last.lineno}", last.name) == (module.place("# here"), "f")
    assert line in "".join(traceback.format_exception(caught.value))


def test_raise_and_assert_keep_their_own_messages(define):
    module = define("""
        class Empty(Exception): pass
        @native
        def inner(n, x):
            assert n != 1, "not one"
            if n == 2: raise Empty(f"{n} of {x:.1f}", n > 0)
            if n == 3: raise Empty
        @native
        def outer(n): inner(n, 0.26)
    """)
    for n, error, arguments in [
        (1, AssertionError, ("not one",)),
        (2, module.Empty, ("2 of 0.3", True)),
        (3, module.Empty, ()),
    ]:
        with pytest.raises(error) as caught:
            module.outer(n)
        assert caught.value.args == arguments
        assert caught.value.__notes__[0].startswith(module.place(f"= {n}"))


def test_a_function_without_a_file_is_refused():
    exec("def f(): return 1", names := {})
    with pytest.raises(CellEngineError, match=r"<string>:1: f: the source of f is missing.*exec"):
        native(names["f"])()


def test_endless_recursion_raises(define):
    with pytest.raises(RecursionError, match="1000"):
        define("@native\ndef f(n: int) -> int: return f(n + 1)").f(0)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that sends a signal")
def test_a_signal_ends_an_endless_loop(function):
    f = function("n: int", "while n: pass").f
    f(0)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            f(1)
    finally:
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("print(n)", r"print\(\) cannot be called"),
        ("return [n]", "a list"),
        ("return sum(v for v in a)", "generator"),
        ("return a[n / 2]", "must be an integer.*Use //"),
        ("return a[0, 1]", "1 dimension, but 2"),
        ("h, w = a.shape", "unpacked into 2"),
        ("return a * 2", "in a loop"),
        ("return a.shap", 'Did you mean "shape"'),
        ("return nn", '"nn" is not defined'),
        ("return a if n else 1", "in one case and"),
        ("return math.sqrt(1, 2)", r"sqrt\(\) cannot be called like this"),
        ("return half(1.5)", "n of half.*f64, where int"),
        ("return f(a, n)", "calls itself"),
        ("return np.linalg.norm(a)", "cannot be called"),
        ("if a: pass", "as a condition"),
        ("b = a.astype(i32); b *= 0.5", "floats are written to an array of i32"),
        ("return np.zeros((2, 2, 2))[0, (0, 1)]", "array of indexes"),
        ("return Ring(1, 2)[n]", "Ring defines __getitem__"),
        ("return Unit(1, 2)", "Unit defines __new__"),
        ("import os", "import"),
        ("math.tau = 6", "cannot be changed"),
    ],
)
def test_what_cannot_be_compiled_names_the_line(function, line, message):
    module = function("a, n: int", f"n += 1\n{line}  # here", OUTSIDE)
    with pytest.raises(CellEngineError, match=message) as caught:
        module.f(np.zeros(3), 0)
    assert str(caught.value).startswith(module.place("# here") + ": f: ")


@pytest.fixture(scope="module")
def typed(function):
    module = function(
        "heat: Array[f32], count: u8, rate: f32 = 1, pair: tuple[int, int] = (1, 2)", "heat[0] = count"
    )
    module.f(np.zeros(2, np.float32), 1)
    return module


HEAT = np.zeros(2, np.float32)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.zeros(2), 1), TypeError, r"heat: it is a 1-D Array\[f64\], where an Array\[f32\].*astype"),
        ((HEAT.astype(">f4"), 1), TypeError, "byte order"),
        ((np.array(1, np.float32), 1), TypeError, "no dimensions"),
        (([1.0], 1), TypeError, "heat: it is a list"),
        ((None, 1), TypeError, "heat: it is None"),
        ((HEAT, 1.0), TypeError, "count: it is f64"),
        ((HEAT, "1"), TypeError, "count: it is a str"),
        ((HEAT, 256), OverflowError, "count: 256 does not fit in u8"),
        ((HEAT, -(2**70)), OverflowError, "count"),
        ((HEAT, 1, 1e39), OverflowError, "rate"),
        ((HEAT, 1, 10**400), OverflowError, "rate"),
        ((HEAT, 1, 1, (1, 2, 3)), TypeError, "a tuple of 2"),
        ((HEAT, 1, 1, (1, 2.5)), TypeError, "pair: item 1"),
    ],
)
def test_a_wrong_argument_is_named(typed, arguments, error, message):
    with pytest.raises(error, match=message) as caught:
        typed.f(*arguments)
    assert isinstance(caught.value, CellEngineError)
    assert str(caught.value).startswith(typed.place("@native"))


def test_a_missing_argument_gets_pythons_error(typed):
    with pytest.raises(TypeError, match=r"f\(\) missing 1 required positional argument: 'count'"):
        typed.f(HEAT)


@pytest.mark.parametrize("line", ["a[0] = 1", "a[1:][0] += 1", "a[:] = 1", "a += 1"])
def test_a_read_only_array_can_be_read_but_not_written(function, line):
    module, array = function("a, writes: bool", f"if writes: {line}\nreturn a[1:]"), np.frombuffer(bytes(16))
    assert not module.f(array, False).flags.writeable
    with pytest.raises(ValueError, match="read-only") as caught:
        module.f(array, True)
    assert str(caught.value).startswith(module.place(line)) and not array.any()


@pytest.mark.parametrize(
    ("decorator", "variable", "checked"),
    [("kernel", "1", True), ("kernel", "", False), ("kernel(checked=True)", "", True)],
)
def test_a_kernel_is_checked_under_the_tests_or_if_it_asks(
    function, monkeypatch, decorator, variable, checked
):
    monkeypatch.setenv("CELLENGINE_CHECK_KERNELS", variable)
    f, inside = (
        function("a, i: int", "return a[i], a[-1], 1 / (i - i), i * 2**62", "", decorator).f,
        np.arange(9)[2:6],
    )
    assert f(inside, 2) == (4, 5, np.inf, -(2**63))
    for index in (4, -1):
        if checked:
            with pytest.raises(IndexError):
                f(inside, index)
        else:
            assert f(inside, index)[0] == 2 + index
