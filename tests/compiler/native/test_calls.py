"""Calling native functions from Python: arguments, results, memory, threads, globals and the cache."""

import gc
import subprocess
import sys
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

from cellengine import CellEngineError
from cellengine.compiler.native.registry import Intrinsic, register
from cellengine.compiler.native.types import integer
from cellengine.compiler.runtime import machine


def test_each_combination_of_types_gets_its_own_code(function):
    f, grid = function("a, x", "return a[1] + x").f, np.arange(12).reshape(3, 4)
    for _ in range(2):
        assert [f(grid[1].astype(dtype), 1) for dtype in ("i1", "u2", "i8", "f4", "q", "?")] == [6] * 5 + [2]
        assert (f(grid[:, 2], 0.5), f(grid[0, ::-1], np.float32(1)), f(grid[0], True)) == (6.5, 3, 2)
        assert f(grid[0], np.uint64(2**63)) == 2**63 + 1


def test_defaults_keywords_and_conversions(function):
    f = function("a: int, /, b: float = 2, *, c: u64 = 2**63, d: int | None = None", "return a, b, c, d").f
    for _ in range(2):
        assert repr(f(True)) == repr((1, 2.0, 2**63, None))
        assert repr(f(np.int8(-1), d=3, b=np.float32(0.5), c=2**64 - 1)) == repr((-1, 0.5, 2**64 - 1, 3))
        with pytest.raises(OverflowError):
            f(1, c=-1)


def test_a_record_is_checked_against_its_annotations(function):
    outside = "class Unit(NamedTuple):\n    hp: Array[i32]\n    speed: float"
    module = function("unit: Unit", "unit.hp[0] += 1\nreturn Unit(unit.hp[:1], unit.speed / 2)", outside)
    hp = np.zeros(2, np.int32)
    result = module.f(module.Unit(hp, 3))
    assert (type(result), result.speed, hp.tolist(), result.hp.base is hp) == (module.Unit, 1.5, [1, 0], True)
    with pytest.raises(TypeError, match=r"unit: hp: .*Array\[i32\]"):
        module.f(module.Unit(np.zeros(2), 3))


def test_local_arrays_are_freed_as_soon_as_nothing_holds_them(function):
    body = """
        kept = np.ones(10_000)
        for turn in range(200):
            kept = next_one(kept)
            spare = np.zeros(10_000)
            spare[n] = turn
        for turn in range(200):
            spare[n] = first(kept)
        return kept, kept[1:]
    """
    helpers = """
        def first(a):
            b = a.copy()
            for turn in range(3):
                if turn == len(a):
                    b = b.copy()
            return b[0]
        def next_one(a):
            c = a.copy()
            c += first(a)
            return c
    """
    f = function("n: int", body, helpers).f
    f(0)
    tracemalloc.start()
    try:
        whole, view = f(0)
        del whole
        assert view[-1] == 2.0**200 and 80_000 < tracemalloc.get_traced_memory()[0] < 100_000
        del view
        with pytest.raises(IndexError):
            f(10_000)
        left, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert left < 40_000 and peak < 600_000


def test_a_returned_view_keeps_its_array_alive_and_no_longer(function):
    f, array = function("a", "return a[::2], None").f, np.arange(4.0)
    probe, view = weakref.ref(array), f(array)[0]
    del array
    assert probe() is not None and view.tolist() == [0, 2]
    del view
    gc.collect()
    assert probe() is None


def test_other_threads_run_meanwhile(function):
    body = "flags[0] = 1\nwhile not flags[1]:\n    flags[n] += 1"
    f, flags = function("flags, n: int", body).f, np.zeros(3, np.int64)
    thread = threading.Thread(target=f, args=(flags, 2), daemon=True)
    thread.start()
    while not flags[0] and thread.is_alive():
        pass
    flags[1] = 1
    thread.join(60)
    assert flags[0] and not thread.is_alive()


def test_globals_are_as_python_would_see_them(define):
    module = define("""
        RATE, STEPS, TOTALS = 2, [1, 2], np.zeros(1)
        class Rules: bonus = 0
        def extra(): return 0
        @native
        def f():
            TOTALS[0] += 1
            return RATE, sum(STEPS), TOTALS[0], Rules.bonus, extra()
    """)
    assert [module.f(), module.f()] == [(2, 3, 1, 0, 0), (2, 3, 2, 0, 0)]
    module.RATE = 2.5
    assert module.f()[0] == 2.5
    module.STEPS.append(4)
    assert module.f()[1] == 7
    module.TOTALS = np.full(1, 10.0)
    assert (module.f()[2], module.TOTALS[0]) == (11, 11)
    module.TOTALS.resize(100_000, refcheck=False)
    assert (module.f()[2], module.TOTALS[0]) == (12, 12)
    module.Rules.bonus = 5
    assert module.f()[3] == 5
    module.extra = define("def other(): return 9").other
    assert module.f()[4] == 9


def test_closures_keep_their_own_values(define):
    make = define("def make(by):\n    @native\n    def f(x): return x * by\n    return f").make
    assert (make(2)(5), make(3)(5)) == (10, 15)


def test_a_plugin_can_register_what_a_python_function_compiles_to(define):
    module = define("""
        def twin(x): return int(str(x) * 2)
        def opaque(x): return -x
        @native
        def repeat_digit(x: int) -> int: return 11 * x
        @native
        def f(x): return twin(x), opaque(x)
    """)
    register(module.twin, module.repeat_digit)
    register(module.opaque, Intrinsic(lambda code, x: integer(code.negate(x.operand))))
    assert module.f(4) == module.f.__wrapped__(4) == (44, -4)


@pytest.fixture
def units(make_game):
    cells = {"cells/unit.json": {"hp": {"type": "i16", "default": 5, "max": 100}}}
    world = make_game(cells).new_world()
    ids = world.spawn_many(None, 6, transform={}, unit={})
    world.despawn(ids[1])
    return world, ids[[0, 2, 3, 4, 5]]


def test_a_querys_arrays_are_written_in_place(function, units):
    f, (world, ids) = (
        function("x: Array[f32], hp", "for i in range(len(x)):\n    x[i] = i\n    hp[i] += i").f,
        units,
    )
    for _ in range(2):
        query = world.query("transform", "unit")
        f(query.transform.x, query.unit.hp)
    assert [(world.get(e, "transform").x, world.get(e, "unit").hp) for e in ids] == [
        (i, 5 + 2 * i) for i in range(5)
    ]


def test_a_write_past_a_fields_bounds_is_treated_as_numpys_is(make_game):
    source = """
        from cellengine import System, native
        @native
        def heal(hp): hp[0] = 101
        class Heal(System):
            cells = ["unit"]
            def update_all(self, unit): heal(unit.hp)
    """
    cell = {"hp": {"type": "i16", "max": 100}}
    world = make_game(
        {"game.yaml": "name: t\nsystems: [Heal]", "cells/unit.json": cell, "systems/heal.py": source}
    ).new_world()
    world.spawn(unit={})
    with pytest.raises(CellEngineError, match=r"heal\.py:6: unit\.hp: at the end of the tick"):
        world.step()


@pytest.fixture
def compiles(tmp_path, monkeypatch, function):
    """An empty cache, and a list that grows each time LLVM has to compile."""
    function("", "pass").f()
    monkeypatch.setenv("CELLENGINE_CACHE", str(tmp_path / "cache"))
    count, optimised = [], machine.optimised
    monkeypatch.setattr(machine, "optimised", lambda *args: count.append(1) or optimised(*args))
    return count


CACHED = """
    SCALE, TABLE = 2, np.array([1, 2])
    class Pair(NamedTuple):
        a: int
        b: int = 7
    @kernel
    def inner(x, by=1): return x * SCALE + TABLE[1] * by
    @native
    def f(x: int): return Pair(inner(x) // x)
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("= 2,", "= 3,", (5, 7)),
        ("[1, 2]", "[1, 4]", (6, 7)),
        ("x * S", "x - S", (1, 7)),
        ("by=1", "by=2", (6, 7)),
        ("= 7", "= 8", (4, 8)),
        ("a: int", "a: float", (4.0, 7)),
    ],
)
def test_the_cache_is_used_until_something_that_was_read_changes(define, compiles, old, new, expected):
    assert (define(CACHED).f(1), len(compiles)) == ((4, 7), 1)
    assert (repr(tuple(define(CACHED.replace(old, new)).f(1))), len(compiles)) == (repr(expected), 2)
    assert (define(CACHED).f(1), len(compiles)) == ((4, 7), 2)


def test_the_cache_sees_an_operator_that_a_record_gains(define):
    source = "class One(NamedTuple):\n    a: int\n    {}\n@native\ndef f(one): return one + one"
    for method, expected in [
        ("", (2, 2)),
        ("def __add__(a, b): return 4", 4),
        ("def __add__(a, b): return 5", 5),
    ]:
        module = define(source.format(method))
        assert module.f(module.One(2)) == expected


def test_cached_code_names_the_file_and_line_where_the_function_is_now(
    define, compiles, tmp_path, monkeypatch
):
    define(CACHED).f(1)
    monkeypatch.chdir(tmp_path)
    moved = define("\n\n" + CACHED)
    assert (type(moved.f(1)), len(compiles)) == (moved.Pair, 1)
    with pytest.raises(ZeroDivisionError) as caught:
        moved.f(0)
    assert str(caught.value).startswith(moved.place("// x"))


def test_a_damaged_cache_file_is_compiled_again(define, compiles, tmp_path):
    define(CACHED).f(1)
    for count, file in enumerate(sorted((tmp_path / "cache").iterdir()), 2):
        file.write_bytes(file.read_bytes()[:-9])
        assert (define(CACHED).f(1), define(CACHED).f(1), len(compiles)) == ((4, 7), (4, 7), count)
    assert len(compiles) == 3


def test_a_file_edited_after_import_is_not_what_gets_compiled(function):
    module = function("", "return 1")
    with open(module.__file__, "w") as file:
        file.write("\n" * 6 + "@native\ndef f():\n    return 22\n")
    assert module.f() == 1


def test_a_new_process_loads_llvm_at_the_first_call_and_parses_nothing(function):
    module = function("a", "return a[1:]")
    module.f(np.zeros(3))
    script = f"""if True:
        import runpy, sys, numpy
        f = (names := runpy.run_path({module.__file__!r}, run_name={module.__name__!r}))["f"]
        print("llvmlite" in sys.modules, len(f(numpy.zeros(3))))
        print("cellengine.compiler.native.translate" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.stdout.split(), done.returncode) == (["False", "2", "False"], 0), done.stderr


def test_threads_that_make_the_first_calls_share_one_copy_of_the_callers_code(function):
    script = f"""if True:
        import runpy, time
        from concurrent.futures import ThreadPoolExecutor
        from cellengine.compiler.native import plans
        load, loads = plans.python_call_code, []
        plans.python_call_code = lambda: loads.append(time.sleep(0.2)) or load()
        f = (names := runpy.run_path({function("n", "return np.ones(n)").__file__!r}))["f"]
        print(sum(map(sum, ThreadPoolExecutor(3).map(f, range(4)))), len(loads))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.stdout.split(), done.returncode) == (["6.0", "1"], 0), done.stderr
