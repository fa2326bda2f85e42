"""Each command imports only what it uses."""

import subprocess
import sys

SCRIPT = """
import atexit, sys
from cellengine.tools.cli import main
atexit.register(lambda: print("\\n", *sys.modules))
main()
"""


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1].split()


def under(modules, *packages):
    return [name for name in modules if name.startswith(packages)]


def test_help_loads_no_engine():
    parts = ("core.store", "core.world", "addons", "draw", "app", "net", "hosting", "compiler")
    assert not under(imported_by("--help"), "pydantic", "llvmlite", *(f"cellengine.{each}" for each in parts))


def test_a_headless_run_loads_no_other_tool(write_game):
    modules = imported_by("run", write_game({"game.yaml": "name: still"}), "--headless", "--ticks", 1)
    parts = ("tools.reload", "tools.inspector", "tools.types", "net", "hosting")
    assert "cellengine.app.loop.loop" in modules
    assert not under(modules, "websockets", "rich", "PIL", *(f"cellengine.{each}" for each in parts))
