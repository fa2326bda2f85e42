"""What the terminal shows while the engine's own kernels compile."""

import sys

import numba
import pytest

import cellengine.core.store.native  # noqa: F401 - it starts listening


@pytest.mark.parametrize(
    ("module", "terminal", "shown"),
    [("cellengine.loops", True, True), ("cellengine.loops", False, False), ("mygame", True, False)],
)
def test_progress_is_shown_on_a_terminal_and_wiped(capsys, monkeypatch, module, terminal, shown):
    def one():
        return 1

    one.__module__ = module
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setitem(sys.modules, module, sys.modules[__name__])
    assert numba.njit(one)() == 1
    lines = capsys.readouterr().err.split("\r")
    assert any(line.startswith("Compiling") for line in lines) == shown
    assert not "".join(lines[-2:]).strip()
