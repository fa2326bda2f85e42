"""A tick of examples/shooter, with all its systems, beside the last release running its own shooter."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, faster, require
from benchmarks.peers import crowded_shooter
from benchmarks.peers.crowded_shooter import BULLETS, ENEMIES
from benchmarks.peers.release import RELEASE, ROOT, install_release

SHOOTER = ROOT / "examples" / "shooter"
ROUNDS = 25


def _start(python: Path, shooter: Path) -> subprocess.Popen[str]:
    """With -I, so that neither the working folder nor PYTHONPATH can lend it another cellengine."""
    command = [str(python), "-I", crowded_shooter.__file__, str(shooter)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _answer(side: subprocess.Popen[str]) -> Any:
    line = side.stdout.readline() if side.stdout else ""
    require(line, "the game ran")
    return json.loads(line)


def _turn(side: subprocess.Popen[str]) -> float:
    print(file=side.stdin, flush=True)
    return float(_answer(side))


def rows() -> Iterator[Row]:
    python, shooter = install_release()
    with _start(Path(sys.executable), SHOOTER) as today, _start(python, shooter) as released:
        sides = today, released
        its_own = [Path(_answer(side)).is_relative_to(python.parents[1]) for side in sides]
        require(its_own == [False, True], "each side imported its own cellengine")
        turns = [[_turn(side) for side in sides] for _ in range(ROUNDS)]
        ours, theirs = (json.loads(side.communicate()[0]) for side in sides)
    for did in ours, theirs:
        require(did["state"] == "playing", "the game went on")
        require(did["least"] == [BULLETS, ENEMIES] == did["most"], "the full numbers move and collide")
    for work in "bullet", "enemy", "hits":
        require(abs(ours[work] / theirs[work] - 1) < 0.1, f"both did as much ({ours} and {theirs})")
    churn = f"{ours['bullet']:,.0f} and {ours['enemy']:.0f} of them replaced"
    name = f"a shooter tick, {BULLETS:,} bullets and {ENEMIES:,} enemies, {churn}"
    tick, release_tick = map(statistics.median, zip(*turns, strict=True))
    yield faster(name, tick, release_tick, RELEASE, 3)
