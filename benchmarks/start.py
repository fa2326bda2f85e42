"""From starting Python to the first frame of examples/shooter, beside the last release's own shooter."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, require, within
from benchmarks.peers.release import RELEASE, install_release
from benchmarks.shooter import SHOOTER

WARM_RUNS, COLD_RUNS = 7, 3


def _first_frame(python: Path, game: Path, folder: Path) -> float:
    """The seconds until a run of one tick has written its frame. All machine code is cached in `folder`."""
    folder.mkdir(exist_ok=True)
    picture = folder / "frame.png"
    picture.unlink(missing_ok=True)
    # The release keeps its own loops where the second variable says.
    caches = {"CELLENGINE_CACHE": str(folder / "code"), "NUMBA_CACHE_DIR": str(folder / "loops")}
    environment = {**os.environ, **caches, "PYTHONDONTWRITEBYTECODE": ""}  # An install has bytecode.
    command = [python, "-m", "cellengine", "run", game, "--headless", "--ticks", 1, "--screenshot", picture]
    started = time.time()
    run = subprocess.run([*map(str, command)], cwd=folder, env=environment, capture_output=True, text=True)
    require(run.returncode == 0 and picture.is_file(), f"the game drew a frame ({run.stderr})")
    return picture.stat().st_mtime - started


def rows() -> Iterator[Row]:
    ours, release = (Path(sys.executable), SHOOTER), install_release()
    with tempfile.TemporaryDirectory() as scratch:
        sides = (*ours, Path(scratch, "ours")), (*release, Path(scratch, "release"))
        _, release_cold = (_first_frame(*side) for side in sides)
        turns = [[_first_frame(*side) for side in sides] for _ in range(WARM_RUNS)]
        warm, release_warm = map(statistics.median, zip(*turns, strict=True))
        cold = statistics.median(_first_frame(*ours, Path(scratch, f"cold{run}")) for run in range(COLD_RUNS))
    name = "start to first frame of shooter"
    yield within(f"{name}, warm", warm, release_warm, RELEASE, 0.6, "s")
    yield within(f"{name}, cold", cold, warm, "a warm start", 5, "s")
    yield Row(f"{name}, cold", cold, release_cold, RELEASE, "s")
