"""Whatever happens to a write, the previous file stays whole."""

import gzip
import os
import signal
import stat
import subprocess
import sys
import textwrap

import pytest

from cellengine import CellEngineError
from cellengine.core import limits
from cellengine.core.save import disk

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, modes and resource limits")


@pytest.fixture(scope="module")
def plain(game_with):
    return game_with({})


@posix
def test_a_writer_killed_at_any_point_leaves_a_whole_save_and_no_pile(plain, path, python):
    """Each child process is killed three calls later in the writing than the last, until one gets through."""
    script = """
        import itertools, os, signal, sys, numpy, cellengine
        from cellengine.core.save import disk

        game, path = cellengine.load(sys.argv[1]), sys.argv[2]
        world = game.new_world()
        world.spawn_many(None, 9000, velocity={"x": numpy.arange(9000)})
        world.save(path)
        old = world.hash()
        world.step()
        for fatal in itertools.count(0, 3):
            if not (child := os.fork()):
                calls = itertools.count()
                def trace(frame, event, argument):
                    if event in ("call", "c_call") and frame.f_code.co_filename == disk.__file__:
                        if next(calls) == fatal:
                            os.kill(os.getpid(), signal.SIGKILL)
                sys.setprofile(trace)
                world.save(path)
                os._exit(0)
            killed = os.waitpid(child, 0)[1]
            found = {old: "old", world.hash(): "new"}[game.load_world(path).hash()]
            print(found, len(os.listdir(os.path.dirname(path))))
            if not killed:
                break
    """
    outcomes = python(script, plain.folder, path).splitlines()
    assert set(outcomes) == {"old 1", "old 2", "new 1"}
    assert outcomes[-1] == "new 1"


@posix
@pytest.mark.parametrize("name", ["a.json", "a.json.gz"])
def test_a_full_disk(plain, tmp_path, python, name):
    script = """
        import resource, sys, cellengine
        world = cellengine.load(sys.argv[1]).new_world()
        world.spawn_many(None, 50_000, transform={"x": world.random(50_000)})
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            world.save(sys.argv[2])
        except cellengine.CellEngineError as failure:
            print(failure)
    """
    plain.new_world().save(path := tmp_path / name)
    before = path.read_bytes()
    assert f"{name}: the file cannot be written: File too large. Free" in python(script, plain.folder, path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, [name])


@posix
def test_a_living_writer_is_left_alone_and_a_killed_one_cleared_up(path):
    script = """
        import pathlib, sys
        from cellengine.core.save.disk import write_whole
        write_whole(pathlib.Path(sys.argv[1]), [b"slow"], lambda: print(flush=True) or input())
    """
    command = [sys.executable, "-c", textwrap.dedent(script), path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slow:
        slow.stdout.readline()
        disk.write_whole(path, [b"quick"])
        assert sorted(file.read_bytes() for file in path.parent.iterdir()) == [b"quick", b"slow"]
        slow.send_signal(signal.SIGKILL)
    disk.write_whole(path, [b"last"])
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"last"]


def test_an_interruption_leaves_nothing_behind(path):
    def pieces():
        yield b"half"
        raise KeyboardInterrupt

    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        disk.write_whole(path, pieces())
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


@posix
def test_the_content_is_synced_before_the_rename_and_the_folder_after(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor), path.exists())))
    disk.write_whole(path, [b"abc"])
    assert [(status.st_ino, exists) for status, exists in synced] == [
        (path.stat().st_ino, False),
        (path.parent.stat().st_ino, True),
    ]
    assert synced[0][0].st_size == 3


@posix
def test_permissions_and_links_stay(path, tmp_path):
    (tmp_path / "usual").touch()
    disk.write_whole(path, [b"1"])
    assert path.stat().st_mode == (tmp_path / "usual").stat().st_mode
    path.chmod(0o640)
    (link := tmp_path / "link.json").symlink_to(path.name)
    disk.write_whole(link, [b"2"])
    assert (link.is_symlink(), path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (True, b"2", 0o640)


def test_the_longest_name(tmp_path):
    disk.write_whole(path := tmp_path / ("n" * 250 + ".json"), [b"1"])
    assert path.read_bytes() == b"1"


@posix
def test_places_that_are_no_file(plain, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "file").touch()
    for place in (tmp_path, tmp_path / "pipe", tmp_path / "file" / "a.json", "", "a\0", None, 3):
        with pytest.raises(CellEngineError):
            plain.new_world().save(place)
        with pytest.raises(CellEngineError):
            plain.load_world(place)
    assert (tmp_path / "pipe").is_fifo()
    with pytest.raises(CellEngineError, match=r"missing\.json: the file cannot be read: No such file"):
        plain.load_world(tmp_path / "missing.json")


@pytest.mark.parametrize("name", ["a.json", "a.json.gz"])
def test_a_save_too_large_to_load_is_not_written(plain, tmp_path, monkeypatch, name):
    world, path = plain.new_world(), tmp_path / name
    world.save(path)
    size = len(disk.read_save_text(path))
    monkeypatch.setattr(disk, "_TRUSTED_BYTES", 100)
    monkeypatch.setattr(limits, "SAVE_BYTES", size)
    world.save(path)
    world.spawn()
    with pytest.raises(CellEngineError, match="would be larger than the limit"):
        world.save(path)
    assert len(plain.load_world(path)) == 0
    monkeypatch.setattr(limits, "SAVE_BYTES", size - 1)
    with pytest.raises(CellEngineError, match="larger than the limit"):
        plain.load_world(path)


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_hostile_sizes_are_refused_under_a_cap_on_memory_and_time(plain, tmp_path, python):
    plain.new_world().save(tmp_path / "good")
    good = (tmp_path / "good").read_bytes()
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.SAVE_BYTES + 1)
    block = gzip.compress(b'{"'.ljust(2**24))
    (tmp_path / "bomb").write_bytes(block * (50 * limits.SAVE_BYTES >> 24))
    (tmp_path / "frank").write_bytes((block * 100)[:-4] + (100 << 24).to_bytes(4, "little"))
    (tmp_path / "heavy").write_bytes(block * 24)
    (tmp_path / "far").write_bytes(good.replace(b'"entities":[]', b'"entities":[4294967295]'))
    wide = b"".join(b'"f%d":{"type":"f64","shape":[1048576],"data":[]},' % n for n in range(5000))
    (tmp_path / "wide").write_bytes(good.replace(b'"fields":{', b'"fields":{' + wide, 1))
    script = """
        import resource, sys, cellengine
        game = cellengine.load(sys.argv[1])
        pages = int(open("/proc/self/statm").read().split()[0])
        cap = pages * resource.getpagesize() + 300 * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        for name in sys.argv[2:]:
            try:
                print(game.load_world(name))
            except cellengine.CellEngineError as failure:
                print(failure.problems[0].cause)
    """
    assert python(
        script, plain.folder, "huge", "bomb", "frank", "heavy", "far", "wide", cwd=tmp_path
    ).splitlines() == [
        "the save is larger than the limit of 1,024 MiB",
        "the save is, unpacked, larger than the limit of 1,024 MiB",
        "the save is damaged or, unpacked, larger than the limit of 1,024 MiB",
        "there is not enough memory to load it",
        'slot 1 is in none of "entities", "free" and "retired"',
        "<World of test at tick 0: 0 entities>",
    ]


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (b"", b"\0", "not a cellengine save"),
        (b"", b" ", "not a cellengine save"),
        (b"{", b"\0", "not a cellengine save"),
        (b"{", b" ", "not a cellengine save"),
        (b'{"format":', b"\0", "zero bytes"),
    ],
)
def test_what_is_plainly_no_save_is_refused_from_its_start(plain, path, start, filler, message):
    text = start + filler * 2**22
    # Reading on to the end would find that the compressed file is cut short.
    for content in (text, gzip.compress(text)[:-9]):
        path.write_bytes(content)
        with pytest.raises(CellEngineError, match=message):
            plain.load_world(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_large_save_is_recognised_in_any_encoding(plain, path, encoding):
    plain.new_world().save(path)
    path.write_bytes(gzip.compress(f"\n {{\r\n {path.read_text()[1:]}{' ' * 2**20}".encode(encoding)))
    assert len(plain.load_world(path)) == 0
