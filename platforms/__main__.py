"""Set other platforms up by emulation, and run tests on each. Arguments after -- go to pytest."""

import argparse
import compileall
import hashlib
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from dev import ROOT, say
from platforms import packages
from platforms.environments import Python
from platforms.packages import HOME, PlatformError
from platforms.plan import PLATFORMS

_NAMES = [*PLATFORMS, "wheels"]
_DEFAULT = [name for name in _NAMES if name != "host"]


def check_facts(name: str, python: Python) -> None:
    probe = python.path(Path(__file__).with_name("probe.py"))
    facts = json.loads(packages.run([*python.command, "-P", probe], **python.environment()))
    print(f"{name}: {json.dumps(facts)}", flush=True)
    if not PLATFORMS[name].facts.items() <= facts.items():
        raise PlatformError(f"it should have {json.dumps(PLATFORMS[name].facts)}.")


def kernel_cache(name: str) -> Path:
    """Machine code is kept from run to run until the compiler changes."""
    sources = sorted((ROOT / "cellengine" / "compiler").rglob("*.py"))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    folder = HOME.resolve() / name / "kernels"
    packages.build_once(folder, digest, folder.mkdir)
    return folder


def test(name: str, python: Python, arguments: list[str]) -> bool:
    platform = PLATFORMS[name]
    check_facts(name, python)
    chosen = any(each.startswith("tests/") for each in arguments)
    command = [
        *python.command,
        *("-m", "pytest", "-q", "-o", f"cache_dir={python.path(HOME.resolve() / name / 'pytest')}"),
        *platform.flags,
        f"--kernel-cache={python.path(kernel_cache(name))}",
        *([] if chosen else platform.tests),
        *arguments,
    ]
    variables = {"CELLENGINE_PROGRAMS": "20", **os.environ, **python.environment(), "PYTHONUNBUFFERED": "1"}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=ROOT, env=variables, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT
    ) as pytest:
        assert pytest.stdin is not None and pytest.stdout is not None
        pytest.stdin.close()
        for line in pytest.stdout:
            print(f"{name}: {line.decode('ascii', 'backslashreplace').rstrip()}", flush=True)
    return pytest.returncode == 0


def check_wheels() -> bool:
    whole = True
    for platform, versions in packages.SUPPORTED.items():
        for version in versions:
            if reason := packages.missing_wheels(platform, version):
                print(f"wheels: {platform}, Python {version}: {reason}", flush=True)
                whole = False
    return whole


def run(names: list[str], arguments: list[str], set_up_only: bool) -> int:
    """A platform that cannot be set up fails, and the others still run."""
    # Every process would compile the engine again, which is slow under emulation.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for folder in packages.PYPROJECT["tool"]["setuptools"]["package-dir"].values():
        compileall.compile_dir(ROOT / folder, quiet=2)
    pythons: dict[str, Python] = {}

    def attempt(name: str) -> tuple[bool, float]:
        start = time.monotonic()
        try:
            if name == "wheels":
                passed = set_up_only or check_wheels()
            elif passed := name in pythons:
                if set_up_only:
                    check_facts(name, pythons[name])
                else:
                    passed = test(name, pythons[name], arguments)
        except PlatformError as failure:
            say(f"{name}: {failure}")
            passed = False
        return passed, time.monotonic() - start

    with ExitStack() as stack:
        for name in names:
            try:
                if name in PLATFORMS:
                    pythons[name] = stack.enter_context(PLATFORMS[name].python())
            except PlatformError as failure:
                say(f"{name} cannot be set up: {failure}")
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(attempt, names))
    for name, (passed, seconds) in zip(names, results, strict=True):
        say(f"{name}: {'FAILED' if not passed else 'set up' if set_up_only else 'passed'}, {seconds:.0f} s")
    return 0 if all(passed for passed, _ in results) else 1


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("dev.py platforms", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"{', '.join(_NAMES)} (default: all but host)"
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--set-up", action="store_true", help="set up, and run no tests")
    instead.add_argument("--record", action="store_true", help="record the replays that all must match")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:end])
    if unknown := [name for name in options.names if name not in _NAMES]:
        parser.error(f"there is no platform {unknown[0]!r}. The platforms are: {', '.join(_NAMES)}.")
    if options.record:
        if options.names:
            parser.error("--record records on this system, and takes no NAME.")
        from platforms import replays

        for name in replays.GAMES:
            say(f"recording {name}")
            replays.record(name, replays.FOLDER / f"{name}.replay")
        return 0
    names = [name for name in _NAMES if name in (options.names or _DEFAULT)]
    return run(names, arguments[end + 1 :], options.set_up)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
