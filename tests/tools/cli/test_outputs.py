"""No output destroys another file."""

import gzip
import json
import os
from pathlib import Path

import pytest
from PIL import Image

import cellengine

SETTLE = "[thread.join() for thread in threading.enumerate() if thread.name == 'autosave']"
AUTOSAVE = ("--autosave", 0.001)


@pytest.fixture
def game(ball_doing):
    folder = Path(ball_doing(SETTLE))
    (folder / "assets").mkdir()
    Image.new("RGB", (2, 2)).save(folder / "assets/hero.png")
    (folder / "assets/hero.svg").write_text("<svg>art</svg>")
    return folder


@pytest.fixture
def run(cli, game):
    return lambda ticks, *flags: cli("run", game, "--headless", "--ticks", ticks, *flags)


def contents(*folders):
    paths = (path for folder in folders for path in Path(folder).rglob("*") if path.suffix != ".pyc")
    return {str(path): path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--save notes.json", "not a save"),
        ("--save bug.replay", "not a save"),
        ("--save export.json", "not a save"),
        ("--save notes.gz", "not a save"),
        ("--save shortcut.json", "not a save"),
        ("--save memo.json --autosave 1", "--autosave would replace a file that is not a save"),
        ("--record slot.1.json", "not a replay"),
        ("--screenshot notes.png", "not a picture"),
        ("--movie notes.gif", "not a picture"),
        ("--renderer svg --screenshot GAME/assets/hero.svg", "game's own files"),
        ("--screenshot GAME/assets/hero.png", "game's own files"),
        ("--screenshot symbolic.png", "game's own files"),
        ("--screenshot hard.png", "game's own files"),
        ("--movie GAME/prefabs/a.gif", "game's own files"),
        ("--save GAME/Migrations/a.json", "game's own files"),
        ("--saves GAME/cells", "game's own files"),
        ("--save other/cells/a.json", "game's own files"),
        ("--load slot.1.json --save slot.json --autosave 1", "under the name of --load"),
        ("--load alias.json --save slot.json --autosave 1", "under the name of --load"),
        ("--load slot.1.json --save SLOT.json --autosave 1", "under the name of --load"),
        ("--record b.2.json --save b.json --autosave 1", "under the name of --record"),
        ("--save b.json --record B.JSON", "name the same file"),
    ],
)
def test_a_harmful_output_is_refused_and_nothing_changes(run, game, flags, message):
    run(2, "--save", "slot.1.json", "--record", "bug.replay")
    for name in ("notes.json", "notes.png", "notes.gif", "memo.2.json", "other/game.yaml"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text('{"mine": 1}')
    Path("notes.gz").write_bytes(gzip.compress(b"mine"))
    world = cellengine.load(game).new_world()
    Path("export.json").write_text(json.dumps(world.export(world.query("ball").ball.eid)))
    os.symlink("notes.json", "shortcut.json")
    os.symlink(game / "assets/hero.png", "symbolic.png")
    os.link(game / "assets/hero.png", "hard.png")
    os.link("slot.1.json", "alias.json")
    before = contents(".", game)
    done = run(9, *(flag.replace("GAME", str(game)) for flag in flags.split()))
    assert (done.status, contents(".", game)) == (1, before)
    assert message in done.err


def test_preview_and_replay_are_refused_alike(cli, run, game):
    run(2, "--record", "bug.replay")
    Image.new("RGB", (1, 1), "red").save("other.png")
    Path("notes.txt").write_text("mine")
    before = contents(".", game)
    assert "game's own files" in cli("preview", "other.png", "--screenshot", game / "assets/hero.png").err
    assert "not a save" in cli("replay", game, "bug.replay", "--save", "notes.txt").err
    assert contents(".", game) == before


def test_an_image_that_a_map_takes_from_outside_is_the_games_own(run, game):
    Image.new("RGB", (2, 2)).save("sky.png")
    (game / "assets/yard.tmx").write_text(
        '<map orientation="orthogonal" width="1" height="1" tilewidth="2" tileheight="2">'
        f'<imagelayer><image source="{os.path.relpath("sky.png", game / "assets")}"/></imagelayer></map>'
    )
    assert "game's own files" in run(0, "--screenshot", "sky.png").err


@pytest.mark.parametrize("flags", [(), AUTOSAVE])
@pytest.mark.parametrize("name", ["a.json", "a.json.gz"])
def test_no_number_of_careless_runs_destroys_a_save(run, name, flags):
    run(20, "--save", name, *flags)
    precious = set(contents(".").values())
    for ticks in range(4, 9):
        done = run(ticks, "--save", name, *flags)
        assert (done.status, done.err) == (0, "")
        assert f"Kept the earlier {name} as " in done.out
    assert precious <= set(contents(".").values())


@pytest.mark.parametrize("rewrite", ["sorted", "utf-16", "cut", "empty"])
def test_a_save_is_known_however_it_was_written_back(run, saved, game, rewrite):
    run(2, "--save", "a.json")
    text = Path("a.json").read_text()
    padded = json.dumps(json.loads(text), sort_keys=True, indent=2).replace("\n", " " * 2000)
    forms = {
        "sorted": padded.encode(),
        "utf-16": text.encode("utf-16"),
        "cut": text[:9].encode(),
        "empty": b"",
    }
    Path("a.json").write_bytes(forms[rewrite])
    assert run(3, "--save", "a.json").status == 0
    assert saved(game, "a.json") == (3, 3)
    assert contents(".").get("a.json.1.bak", b"") == forms[rewrite]


def test_going_on_from_a_save_makes_no_backup_and_repeating_a_run_makes_one(run):
    run(5, "--save", "a.json", *AUTOSAVE)
    for _ in range(2):
        assert run(5, "--load", "./a.json", "--save", "a.json", *AUTOSAVE).status == 0
    assert sorted(os.listdir()) == ["a.1.json", "a.2.json", "a.json"]
    for _ in range(4):
        run(5, "--save", "b/b.json")
    assert sorted(os.listdir("b")) == ["b.json", "b.json.1.bak"]


def test_a_later_save_under_a_rotations_name_is_kept(run, saved, game):
    run(2, "--save", "a.json")
    run(30, "--save", "a.1.json")
    run(9, "--load", "a.json", "--save", "a.json", *AUTOSAVE)
    assert saved(game, "a.1.json.1.bak") == (30, 30)


def test_an_earlier_save_under_a_rotations_name_is_kept(run, saved, game):
    run(2, "--save", "a.1.json")
    run(4, "--save", "a.json")
    Path("a.2.json").write_bytes(Path("a.json").read_bytes())
    run(9, "--load", "a.json", "--save", "a.json", *AUTOSAVE)
    assert [saved(game, f"a.{age}.json.1.bak") for age in (1, 2)] == [(2, 2), (4, 4)]


def test_a_script_that_repeats_its_runs_stops_making_backups(run):
    for ticks in (1, 2, 3) * 3:
        run(ticks, "--save", "a.json")
    assert sorted(os.listdir()) == ["a.json", "a.json.1.bak", "a.json.2.bak", "a.json.3.bak"]


def test_loading_one_save_does_not_excuse_replacing_another(cli, run, saved, game, monkeypatch):
    def no_links(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", no_links)
    run(2, "--save", "a.json", "--record", "a.replay")
    run(30, "--save", "b.json")
    run(1, "--load", "a.json", "--save", "b.json")
    cli("replay", game, "a.replay", "--save", "b.json")
    assert [saved(game, f"b.json{ending}")[0] for ending in (".1.bak", ".2.bak", "")] == [30, 3, 2]


def test_an_earlier_recording_is_kept(cli, run, game):
    run(7, "--record", "a.replay")
    run(1, "--record", "a.replay")
    assert "replayed 7 ticks" in cli("replay", game, "a.replay.1.bak").out


def test_a_quick_save_keeps_a_slot_that_the_run_has_not_loaded(cli, ball_doing, saved):
    def play(ticks, actions):
        game = ball_doing(
            f"a = {actions}.get(ball.steps); a and self.emit('loop_request', action=a, slot='q')"
        )
        assert cli("run", game, "--headless", "--ticks", ticks, "--saves", "s").err == ""
        return {name: saved(game, f"s/{name}")[0] for name in os.listdir("s")}

    assert play(9, {3: "save", 8: "save"}) == {"q.json": 9}
    assert play(4, {0: "load", 10: "save"}) == {"q.json": 11}
    assert play(4, {0: "save", 1: "save"}) == {"q.json": 2, "q.json.1.bak": 11}


@pytest.mark.parametrize(
    "flags", ["--screenshot a.png", "--renderer svg --screenshot a.svg", "--movie a.gif", "--movie a.webp"]
)
def test_art_is_kept_and_the_engines_own_pictures_are_replaced(run, gl, flags):
    path = Path(flags.split()[-1])
    path.write_text("<svg/>") if path.suffix == ".svg" else Image.new("RGB", (2, 2)).save(path)
    art = path.read_bytes()
    assert f"kept as {path}.1.bak" in run(0, *flags.split()).err
    assert [run(ticks, *flags.split()).err for ticks in (4, 0)] == ["", ""]
    assert sorted(os.listdir()) == [str(path), f"{path}.1.bak"]
    assert Path(f"{path}.1.bak").read_bytes() == art


def test_from_python_a_file_of_another_kind_is_kept_and_the_save_is_made(game, saved):
    world = cellengine.load(game).new_world()
    for name in ("a.json", "b.json", "b.2.json"):
        Path(name).write_text(name)
    warns = pytest.warns(cellengine.CellEngineWarning, match="is not a save, so it is kept as")
    with warns as warned, cellengine.Autosave(world, "b.json", every=1) as autosave:
        for _ in range(5):
            world.step()
            autosave.poll()
            world.save("a.json")
    assert len(warned) == 3
    assert {path.name: path.read_text() for path in Path().glob("*.bak")} == {
        f"{name}.1.bak": name for name in ("a.json", "b.json", "b.2.json")
    }
    assert saved(game, "a.json") == saved(game, "b.json") == (5, 5)
