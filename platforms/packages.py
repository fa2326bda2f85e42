"""What each environment installs, and the check that every supported platform has wheels of it.

uv does this and not pip, which would evaluate markers for this machine whatever platform it is given.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

from packaging.requirements import Requirement

from dev import ROOT, VENV, say

HOME = VENV / "platforms"
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
_EXTRAS = PYPROJECT["project"]["optional-dependencies"]
REQUIREMENTS: list[str] = [*PYPROJECT["project"]["dependencies"], *_EXTRAS["cluster"]]
PINS = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
_NOT_NEEDED = {"import-linter", "mypy", "playwright", "ruff", "setuptools", "types-PyYAML"}
# These have lower bounds of their own, on numpy among others. Their tests skip without them.
_NOT_NEEDED |= {"gymnasium", "ipython", "pandas"}
TEST_TOOLS: list[str] = [each for each in _EXTRAS["dev"] if Requirement(each).name not in _NOT_NEEDED]

_PYTHONS = ("3.11", "3.12", "3.13", "3.14")
SUPPORTED = {
    "x86_64-manylinux_2_28": _PYTHONS,
    "aarch64-manylinux_2_28": _PYTHONS,
    "x86_64-pc-windows-msvc": _PYTHONS,
    "aarch64-apple-darwin": _PYTHONS,
    "x86_64-apple-darwin": _PYTHONS[:3],
}
"""The versions of Python with which each of uv's platforms installs from wheels alone."""


class PlatformError(Exception):
    """A platform cannot be set up, or is not what it should be."""


def run(command: Sequence[str | Path], **environment: str) -> str:
    """Return what the command prints. Wine needs all three of its standard streams to be pipes."""
    variables = {**os.environ, **environment}
    done = subprocess.run(command, input="", capture_output=True, text=True, errors="replace", env=variables)
    if done.returncode:
        raise PlatformError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def build_once(folder: Path, inputs: object, build: Callable[[], None]) -> None:
    """Make `folder` afresh, unless that has already succeeded with the same inputs in the same place."""
    digest = hashlib.sha256(repr((folder.resolve(), inputs)).encode()).hexdigest()
    stamp = folder / "built.stamp"
    if stamp.is_file() and stamp.read_text("utf-8") == digest:
        return
    say(f"making {folder}")
    if folder.exists():
        shutil.rmtree(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    build()
    stamp.write_text(digest, "utf-8")


def lower_bounds(requirements: Sequence[str]) -> list[str]:
    """Each requirement at exactly its lower bound."""
    parts = (each.partition(";") for each in requirements)
    return [name.replace(">=", "==") + semicolon + marker for name, semicolon, marker in parts]


def install(site: Path, requirements: Sequence[str], pins: Sequence[str], *flags: str) -> None:
    """Fill a folder of packages, in which `_checkout` stands for the engine."""
    finder = Path(__file__).with_name("_checkout.py").read_text("utf-8")

    def build() -> None:
        _uv(requirements, pins, "install", "--only-binary=:all:", f"--target={site}", *flags, "-r")
        (site / "_checkout.py").write_text(finder, "utf-8")
        (site / "_checkout.pth").write_text("import _checkout\n", "utf-8")

    build_once(site, (requirements, pins, flags, finder), build)


def missing_wheels(platform: str, python: str) -> str | None:
    """Why installing there would need a compiler, with our pins or with the newest versions allowed."""
    flags = ["compile", "--no-header", f"--python-platform={platform}", f"--python-version={python}"]
    try:
        # pip takes the newest version, even if an older one has a wheel and that has none.
        for pins in (PINS, _uv(REQUIREMENTS, [], *flags).splitlines()):
            _uv(REQUIREMENTS, pins, *flags, "--only-binary=:all:")
    except PlatformError as failure:
        return str(failure).partition("\n")[2]
    return None


def _uv(requirements: Sequence[str], pins: Sequence[str], *arguments: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        wanted, pinned = Path(folder, "requirements.in"), Path(folder, "constraints.txt")
        wanted.write_text("\n".join(requirements), "utf-8")
        pinned.write_text("\n".join(pins), "utf-8")
        command = [sys.executable, "-m", "uv", "pip", *arguments, str(wanted), f"--constraint={pinned}"]
        return run([*command, f"--python={sys.executable}"], UV_CACHE_DIR=str(HOME / "downloads" / "uv"))
