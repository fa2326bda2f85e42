"""Each lesson prints what its docstring says it will."""

import ast
import importlib.util
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

LESSONS = sorted(
    path for path in (Path(__file__).parents[2] / "examples" / "lessons").iterdir() if path.is_dir()
)

NEEDS = {"8_sweep": "pandas", "9_gymnasium": "gymnasium"}


@pytest.mark.parametrize("folder", LESSONS, ids=lambda folder: folder.name)
def test_a_lesson_prints_its_expected_output(folder, capsys, unavailable):
    if folder.name in NEEDS and not importlib.util.find_spec(NEEDS[folder.name]):
        unavailable(f"needs {NEEDS[folder.name]}")
    script = folder / "lesson.py"
    _, expected = ast.get_docstring(ast.parse(script.read_text("utf-8"))).split("Expected output:\n")
    if folder.name == "8_sweep":  # A pool's workers must find the script as their main module.
        out = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
    else:
        runpy.run_path(str(script), run_name="__main__")
        out = capsys.readouterr().out
    assert out == textwrap.dedent(expected) + "\n"
