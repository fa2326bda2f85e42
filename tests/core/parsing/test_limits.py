"""Oversized files are loaded in a process that the kernel ends if it takes much memory or time."""

import json
import os
import subprocess
import sys

import pytest

from cellengine.core import limits

CAPPED = """
import json, resource, sys
from pathlib import Path
from cellengine.standard.plugins import load_data

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for folder in sys.argv[1:]:
    problems = []
    load_data(Path(folder), problems)
    print(json.dumps(list(map(str, problems))), flush=True)
"""


def laughs(first, repeat):
    levels = [f"x-{n}: &a{n} {repeat(f'*a{n - 1}')}" for n in range(1, 30)]
    return "\n".join([f"x-0: &a0 {first}", *levels, "cells: {unit: {bag: *a29}}"])


def nested_prefabs(depth, children):
    files = {f"prefabs/p{n}.yaml": {"children": children(f"p{n - 1}")} for n in range(1, depth)}
    return {"prefabs/p0.yaml": "{}", **files}


OVERSIZED = {
    "size": ({"cells/a.json": b""}, "larger than 16 MiB"),
    "json nesting": ({"cells/a.json": "[" * 10**6}, "nested more than 256"),
    "flow nesting": ({"prefabs/a.yaml": "{children: [" * 10**5}, "nested more than 256"),
    "block nesting": ({"game.yaml": "- " * 10**6}, "nested more than 256"),
    "nesting by alias": (
        {"prefabs/a.yaml": laughs("1", lambda alias: "[" * 200 + alias + "]" * 200)},
        "nested more than 256",
    ),
    "aliases": ({"prefabs/a.yaml": laughs("1", lambda alias: f"[{f'{alias}, ' * 9}]")}, "aliases expand"),
    "merges": (
        {"prefabs/a.yaml": laughs("{a: 1}", lambda alias: f"{{<<: [{f'{alias}, ' * 9}]}}")},
        "aliases expand",
    ),
    "aliased text": (
        {"prefabs/a.yaml": f"x-a: &a {'a' * 10**6}\ncells: {{unit: {{bag: [{'*a, ' * 10**4}]}}}}"},
        "aliases expand",
    ),
    "count": ({"prefabs/a.yaml": "children: [{count: 1e30}]"}, "more than 1,000,000 nodes"),
    "counts": (
        {"prefabs/a.yaml": "children: [{count: 9999, children: [{count: 900000, name: a}]}]"},
        "more than 1,000,000 nodes",
    ),
    "prefabs in prefabs": (nested_prefabs(12, lambda inner: [{"prefab": inner}] * 10), "1,000,000 nodes"),
    "doubling prefabs": (nested_prefabs(99, lambda inner: [{"prefab": inner}] * 2), "1,000,000 nodes"),
    "all prefabs": (nested_prefabs(2100, lambda inner: [{"prefab": inner}]), "2,000,000 nodes"),
    "fields of copies": (
        {
            "cells/a.json": {"to": {"type": "entity", "shape": [60000]}},
            "prefabs/a.yaml": "children: [{count: 100000, cells: {a: {to: ..}}}]",
        },
        "20,000,000 values",
    ),
    "filled arrays": (
        {
            "cells/a.json": {"grid": {"type": "u8", "shape": [60000]}},
            "prefabs/a.yaml": {"children": [{"cells": {"a": {"grid": 1}}}] * 5000},
        },
        "20,000,000 values",
    ),
    "shape": ({"cells/a.json": {"a": {"type": "u8", "shape": [10**9, 10**9]}}}, "65,536 elements"),
    "dimensions": ({"cells/a.json": {"a": {"type": "u8", "shape": [1] * 5000}}}, "at most 4 items"),
    "long name": ({"prefabs/a.yaml": {"children": [{"name": "a" * 10**6, "count": 10**5}]}}, "at most 255"),
}


@pytest.fixture(scope="module")
def refusals(write_game):
    folders = {
        name: write_game({"cells/unit.json": {"bag": {"type": "json"}}, **files})
        for name, (files, _) in OVERSIZED.items()
    }
    os.truncate(folders["size"] / "cells/a.json", 2**32)
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *folders.values()], capture_output=True, text=True, timeout=300
    )
    (folders["size"] / "cells/a.json").unlink()
    return dict(zip(folders, map(json.loads, run.stdout.splitlines()), strict=False)), run


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
@pytest.mark.parametrize("name", OVERSIZED)
def test_past_a_limit_the_refusal_is_cheap_and_clear(refusals, name):
    found, run = refusals
    assert name in found, f"the process ended with {run.returncode}: {run.stderr}"
    (problem,) = found[name]
    assert OVERSIZED[name][1] in problem


@pytest.mark.parametrize("name", ["cells/a.json", "prefabs/a.yaml"])
def test_the_number_of_values_is_limited(problem_in, monkeypatch, name):
    monkeypatch.setattr(limits, "FILE_VALUES", 500)
    assert "more than 500 values" in problem_in(name, [1] * 500).cause


def test_a_flood_of_problems_is_cut_off(read):
    _, problems = read({"prefabs/a.yaml": {"cells": {f"c{n}": {} for n in range(5000)}}})
    assert len(problems) == limits.FILE_PROBLEMS + 1
    assert sum("more than 1,000 problems" in problem.cause for problem in problems) == 1


def test_a_tree_as_deep_as_one_file_may_be(nodes_of):
    depth = limits.NESTING // 2 - 1
    nodes = nodes_of("{children: [" * depth + "{}" + "]}" * depth)
    assert [node["node"]["parent"].node for node in nodes[1:]] == list(range(depth))


def test_a_value_as_deep_as_one_file_may_be(problem_in):
    value = "[" * (limits.NESTING - 3) + "]" * (limits.NESTING - 3)
    assert "json value is nested" in problem_in("prefabs/a.yaml", f"cells: {{unit: {{bag: {value}}}}}").cause
    assert (
        "json value is nested"
        in problem_in("cells/a.json", f'{{"a": {{"type": "json", "default": {value}}}}}').cause
    )


def test_an_inheritance_chain_deeper_than_python_recurses(read):
    files = {f"prefabs/p{n}.yaml": f"prefab: p{n + 1}" for n in range(2000)}
    game, problems = read({**files, "prefabs/p2000.yaml": "cells: {unit: {hp: 7}}"})
    assert problems == []
    assert game.prefabs["p0"].nodes == ({"unit": {"hp": 7}},)


def test_arrays_share_their_cells_allowance(read):
    half = {"type": "u8", "shape": [limits.CELL_ELEMENTS // 2]}
    files = {
        "cells/full.json": {"a": half, "b": half},
        "cells/over.json": {"a": half, "b": half, "c": half},
        "cells/map.json": {"$kind": "resource", "a": half, "b": half, "c": half},
    }
    _, problems = read(files)
    assert [problem.field for problem in problems] == ["over.c"]
    game, _ = read({name: files[name] for name in ("cells/full.json", "cells/map.json")})
    assert {"full", "map"} <= game.cells.keys()
