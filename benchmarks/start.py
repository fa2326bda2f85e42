"""From starting Python to the first frame of examples/shooter, beside the last release's own shooter."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, require, within
from benchmarks.shooter import SHOOTER

RELEASE, RELEASE_COMMIT = "cellengine 0.1.0", "ffc0490"
WARM_RUNS, COLD_RUNS = 7, 3


def _install_release() -> tuple[Path, Path]:
    """The release's Python and its shooter. It comes from git's history, with the versions that it pinned."""
    home = Path(sys.prefix, f"release-{RELEASE_COMMIT}")
    source, stamp = home / "source", home / "installed.txt"
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not stamp.exists():
        print(f"Installing {RELEASE} in {home}", file=sys.stderr)
        archive = home / "source.zip"
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True, stdout=sys.stderr)
        subprocess.run(["git", "archive", "-o", archive, RELEASE_COMMIT], check=True, cwd=SHOOTER.parents[1])
        shutil.unpack_archive(archive, source)
        install = [python, "-m", "pip", "install", "-q", "-c", source / "constraints.txt", source]
        subprocess.run([*map(str, install)], check=True, stdout=sys.stderr)
        stamp.touch()
    return python, source / "examples" / "shooter"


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
    ours, release = (Path(sys.executable), SHOOTER), _install_release()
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
