"""Finds, installs or builds each peer. What it makes is kept in the venv."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from benchmarks.peers.trial import Local

HERE = Path(__file__).parent
KEPT = Path(sys.prefix)
ENTT = "entt=3.16.0"


class Unavailable(Exception):
    """A peer cannot be had on this machine."""


class Remote:
    """A side in a process of its own, which is new for each trial and sleeps while another side runs."""

    def __init__(self, *command: str | Path, **environment: str) -> None:
        self._command, self._environment = command, {**os.environ, **environment}

    def ask(self, line: str) -> list[float]:
        assert self._process.stdin and self._process.stdout
        print(line, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise SystemExit(f"{self._command[-1]} stopped at: {line}")
        return list(map(float, answer.split()))

    def start(self) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, text=True, env=self._environment, cwd=HERE.parents[1]
        )

    def begin(self, workload: str, count: int, file: str) -> None:
        self.start()
        self.ask(f"begin {workload} {count} {file}")

    def run(self, steps: int) -> list[float]:
        return self.ask(f"run {steps}")

    def sums(self) -> list[float]:
        return self.ask("sums")

    def end(self) -> None:
        self._process.kill()
        self._process.communicate()


Side = Local | Remote


def _works(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    except OSError:
        return False


def _do(purpose: str, *command: str | Path) -> None:
    if shutil.which(command[0]) is None:
        raise Unavailable(f"{command[0]} is needed for {purpose}")
    print(f"{purpose} ...", file=sys.stderr, flush=True)
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        print(done.stderr[-2000:], file=sys.stderr)
        raise Unavailable(f"{purpose} failed")


def built(compiler: str, source: str, *options: str) -> Path:
    """The program, for the same processor that the engine compiles for."""
    flags = "-O3", f"-march={os.environ.get('CELLENGINE_CPU', 'native')}", "-DNDEBUG"
    key = hashlib.sha256(repr((compiler, flags, options, (HERE / source).read_bytes())).encode()).hexdigest()
    program = KEPT / "native-peers" / f"{Path(source).stem}-{key[:12]}"
    if not program.is_file():
        program.parent.mkdir(exist_ok=True)
        _do(f"building {source}", compiler, *flags, HERE / source, *options, "-lm", "-o", program)
    return program


def _entt() -> list[Side]:
    """With views and with groups. The quicker one counts."""
    folders = [KEPT / "entt" / "include", Path("/usr/local/include"), Path("/usr/include")]
    found = [folder for folder in folders if (folder / "entt" / "entt.hpp").is_file()]
    if not found:
        _do("installing EnTT", "micromamba", "create", "-y", "-p", KEPT / "entt", "-c", "conda-forge", ENTT)
    options = "-std=c++20", f"-I{(found or folders)[0]}"
    return [Remote(built("c++", "with_entt.cpp", *options, *form)) for form in ((), ("-DGROUPS",))]


def _loop() -> list[Side]:
    return [Remote(built("cc", "plain_loop.c"))]


def _esper() -> list[Side]:
    if find_spec("esper") is None:
        raise Unavailable("it is not installed")
    from benchmarks.peers import with_esper

    return [Local(with_esper.WORKLOADS)]


def _newer_python() -> str | Path:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    named = [f"python3.{minor}" for minor in range(12, 16)]
    candidates: Sequence[str | Path] = [
        sys.executable,
        *named,
        *sorted(pyenv.glob("versions/3.1*/bin/python")),
    ]
    for python in candidates:
        if _works(python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"):
            return python
    raise Unavailable("it needs Python 3.12, and there is none on PATH or under pyenv")


def python_with(peer: str) -> Path:
    """The Python of a venv that has what PEER.txt lists. These peers need Python 3.12."""
    venv, wanted = KEPT / peer, HERE / f"{peer}.txt"
    python, stamp = venv / "bin" / "python", venv / "installed.stamp"
    if not (stamp.is_file() and stamp.read_bytes() == wanted.read_bytes() and _works(python, "-V")):
        _do(f"making a venv for {peer}", _newer_python(), "-m", "venv", "--clear", venv)
        _do(f"installing {peer}", python, "-m", "pip", "install", "--requirement", wanted)
        shutil.copyfile(wanted, stamp)
    return python


def _microecs() -> list[Side]:
    return [Remote(python_with("microecs"), "-m", "benchmarks.peers.with_microecs")]


def _bitecs() -> list[Side]:
    modules = KEPT / "node-peers" / "node_modules"
    if shutil.which("node") is None or not (modules / "bitecs").is_dir():
        raise Unavailable("it needs node and npm, and dev.py bench to install it")
    return [Remote("node", "--max-old-space-size=4096", HERE / "with_bitecs.cjs", NODE_PATH=str(modules))]


_PEERS: dict[str, Callable[[], list[Side]]] = {
    "EnTT": _entt,
    "the C loop": _loop,
    "esper": _esper,
    "microecs": _microecs,
    "bitECS": _bitecs,
}


@cache
def forms_of(peer: str) -> list[Side] | str:
    """The ways in which a peer is run, or why it is missing."""
    try:
        return _PEERS[peer]()
    except Unavailable as reason:
        return str(reason)
