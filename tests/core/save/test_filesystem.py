"""What Windows and macOS need for a write to succeed and to last. Elsewhere their answers are imitated."""

import errno
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from cellengine import CellEngineError
from cellengine.app.autosave import Rotation
from cellengine.core.parsing import filesystem
from cellengine.core.save import disk

ROOT = Path(__file__).parents[3]


@pytest.fixture
def other_program(monkeypatch):
    """`hold(path, pauses)` keeps a file open until the engine has paused so many times."""
    held = SimpleNamespace(file=None, left=0, waited=0.0)

    def hold(path, pauses=float("inf")):
        held.file, held.left = path.open("rb"), pauses

    def sleep(seconds):
        held.waited += seconds
        held.left -= 1
        if not held.left:
            held.file.close()

    def as_on_windows(real):
        def call(*paths):
            if held.file and not held.file.closed and held.file.name in map(str, paths):
                failure = PermissionError(errno.EACCES, "Access is denied")
                failure.winerror = 32 if held.file.name == str(paths[0]) else 5
                raise failure
            real(*paths)

        return call

    monkeypatch.setattr(filesystem, "time", SimpleNamespace(sleep=sleep))
    if sys.platform != "win32":
        for name in ("replace", "unlink"):
            monkeypatch.setattr(os, name, as_on_windows(getattr(os, name)))
    held.hold = hold
    yield held
    if held.file:
        held.file.close()


@pytest.fixture
def saves(format_1):
    """Saves that differ in the number of spaces at their end."""
    return [(format_1 / "save.json").read_bytes() + b" " * count for count in range(6)]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_write_waits_for_another_program_to_close_the_file(path, other_program):
    path.write_bytes(b"old")
    other_program.hold(path, pauses=3)
    disk.write_whole(path, [b"new"])
    assert (contents(path.parent), other_program.left) == ({"a.json": b"new"}, 0)


def test_a_file_that_stays_open_is_left_whole_after_a_second(path, other_program):
    path.write_bytes(b"old")
    other_program.hold(path)
    with pytest.raises(CellEngineError, match="Close any program that has it open"):
        disk.write_whole(path, [b"new"])
    assert (contents(path.parent), other_program.waited) == ({"a.json": b"old"}, pytest.approx(1))


def test_no_other_failure_is_waited_for(tmp_path, other_program):
    with pytest.raises(FileNotFoundError):
        filesystem.replace(tmp_path / "absent", tmp_path / "new")
    assert other_program.waited == 0


@pytest.mark.parametrize(("keep", "name"), [(3, "a.json"), (3, "a.1.json"), (3, "a.2.json"), (2, "a.1.json")])
def test_an_autosave_waits_for_each_of_its_files(path, other_program, saves, keep, name):
    rotation = Rotation(path, keep)
    for save in saves[:3]:
        rotation.save([save])
    other_program.hold(path.with_name(name), pauses=2)
    rotation.save([saves[3]])
    assert other_program.left == 0
    kept = [("a.json", saves[3]), ("a.1.json", saves[2]), ("a.2.json", saves[1])]
    assert contents(path.parent) == dict(kept[:keep])


def test_autosaves_that_keep_failing_do_not_push_the_older_ones_out(path, other_program, saves):
    rotation = Rotation(path, 3)
    for save in saves[:3]:
        rotation.save([save])
    other_program.hold(path)
    for save in saves[3:5]:
        with pytest.raises(CellEngineError):
            rotation.save([save])
    other_program.file.close()
    rotation.save([saves[5]])
    assert contents(path.parent) == {"a.json": saves[5], "a.1.json": saves[2], "a.2.json": saves[1]}


@pytest.mark.parametrize(
    ("refusal", "expected"),
    [(None, ["full"]), (errno.ENOTSUP, ["full", "plain"]), (errno.EIO, ["full", "error"])],
)
def test_macos_empties_the_drives_cache_where_it_can(monkeypatch, refusal, expected):
    calls = []

    def control(descriptor, command):
        calls.append(command)
        if refusal:
            raise OSError(refusal, "refused")

    monkeypatch.setattr(filesystem, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(filesystem, "fcntl", SimpleNamespace(fcntl=control, F_FULLFSYNC="full"), False)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("plain"))
    try:
        filesystem.sync(3)
    except OSError:
        calls.append("error")
    assert calls == expected


def test_nothing_else_in_the_engine_renames_or_syncs():
    files = (ROOT / "cellengine").rglob("*.py")
    users = [each.name for each in files if re.search(rb"\bos\.(replace|rename|fsync)\(", each.read_bytes())]
    assert sorted(users) == ["filesystem.py"]
