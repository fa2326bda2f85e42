"""The decisions of `dev.py platforms`. Nothing here is downloaded or emulated."""

import importlib
import re
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


@pytest.fixture
def runner(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "")  # So that it is put back.
    module = importlib.import_module("platforms.__main__")
    monkeypatch.setattr(module, "HOME", tmp_path)
    monkeypatch.setattr(module.compileall, "compile_dir", lambda *folder, quiet: None)
    return module


def test_the_tests_that_are_listed_exist(runner):
    listed = {path for platform in runner.PLATFORMS.values() for path in platform.tests}
    assert [path for path in listed if not (ROOT / path).exists()] == []


def test_every_dependency_has_a_lower_bound_to_test(runner):
    declared = map(Requirement, runner.packages.REQUIREMENTS)
    oldest = map(Requirement, runner.packages.lower_bounds(runner.packages.REQUIREMENTS))
    exact = {each.name for each in oldest if [spec.operator for spec in each.specifier] == ["=="]}
    assert exact == {each.name for each in declared}
    assert runner.packages.lower_bounds(["a>=1; python_version >= '3'"]) == ["a==1; python_version >= '3'"]


def test_a_part_is_built_again_only_after_a_change_or_a_failure(runner, tmp_path):
    folder, built = tmp_path / "part", []

    def build():
        folder.mkdir()
        built.append(inputs)
        if len(built) == 2:
            raise KeyboardInterrupt

    for inputs in "aabbb":
        try:
            runner.packages.build_once(folder, inputs, build)
        except KeyboardInterrupt:
            continue
    assert built == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [(None, "passed"), ("test", "FAILED"), ("facts", "it should have"), ("set-up", "it needs wine")],
)
def test_one_platforms_fault_fails_the_command_and_the_others_still_run(
    runner, monkeypatch, capsys, fault, words
):
    def pretending(fault):
        @contextmanager
        def python():
            if fault == "set-up":
                raise runner.PlatformError("it needs wine.")
            script = f"import sys; print('{{}}'); sys.exit({fault == 'test'} and 'pytest' in sys.argv)"
            yield runner.Python([sys.executable, "-S", "-c", script])

        return type(runner.PLATFORMS["sse"])(python, [], [], {"system": "win32"} if fault == "facts" else {})

    monkeypatch.setattr(runner, "PLATFORMS", {"windows": pretending(fault), "oldest": pretending(None)})
    assert runner.main(["oldest", "windows"]) == (fault is not None)
    said = capsys.readouterr().err
    assert words in said and "oldest: passed" in said


def test_cases_and_examples_cut_tests_down(tmp_path):
    (tmp_path / "conftest.py").write_bytes((ROOT / "tests/conftest.py").read_bytes())
    source = """
        import hypothesis, hypothesis.strategies, pytest

        @pytest.mark.parametrize("number", range(9))
        def test_some(number): print(f"<some {number}>")

        @pytest.mark.every_case
        @pytest.mark.parametrize("number", range(4))
        def test_all(number): print("<all>")

        @hypothesis.settings(max_examples=50)
        @hypothesis.given(hypothesis.strategies.integers())
        def test_property(number): print("<example>")
    """
    (tmp_path / "test_a.py").write_text(textwrap.dedent(source))
    command = [sys.executable, "-m", "pytest", "-qs", "--cases=3", "--examples=2"]
    printed = re.findall("<(.*)>", subprocess.check_output(command, cwd=tmp_path, text=True))
    assert printed == ["some 0", "some 3", "some 6", *["all"] * 4, *["example"] * 2]


def test_an_unknown_platform_lists_the_known_ones(runner, capsys):
    with pytest.raises(SystemExit):
        runner.main(["macos"])
    assert "no platform 'macos'. The platforms are: arm64, sse, windows" in capsys.readouterr().err
