"""`cellengine preview`, and what `check` and a window say of the assets that prefabs name."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cellengine
from cellengine.draw.text.style import Style
from cellengine.tools.cli import preview

RED, BLUE, CLEAR = [255, 0, 0, 255], [0, 0, 255, 128], [0, 0, 0, 0]
ATLAS = {
    "frames": {
        "run1": {"frame": {"x": 0, "y": 0, "w": 1, "h": 2}, "rotated": True, "pivot": {"x": 0.5, "y": 1}},
        "run2": {"frame": {"x": 1, "y": 0, "w": 1, "h": 1}},
    },
    "meta": {"image": "hero.png", "size": {"w": 2, "h": 1}},
}


def write_hero(folder, atlas=ATLAS):
    folder.mkdir(exist_ok=True)
    (folder / "hero.json").write_text(json.dumps(atlas))
    Image.fromarray(np.array([[RED, BLUE]], np.uint8)).save(folder / "hero.png")
    return folder / "hero.json"


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image).tolist()


def test_an_atlas_is_a_sheet_of_upright_frames(cli):
    done = cli("preview", write_hero(Path("art")), "--screenshot", "out.png")
    assert (done.status, done.err) == (0, "")
    assert done.out.splitlines() == [
        "frame run1: 1 x 2 at (0, 0)",
        "frame run2: 1 x 1 at (5, 0)",
        "clip run: 2 frames, 0.2 s",
        "Wrote out.png",
    ]
    assert pixels("out.png") == [[BLUE, *[CLEAR] * 4, BLUE], [RED, *[CLEAR] * 5]]


@pytest.mark.parametrize(
    ("image", "warned"), [("gone.png", True), ("gone.jpg", True), ("hero.jpg", False), ("/a/HERO.png", False)]
)
def test_an_image_that_stands_in_for_the_one_named_is_told_of(cli, write_game, image, warned):
    game = write_game({"prefabs/a.yaml": "cells: {sprite: {texture: hero#run2}}"})
    file = write_hero(game / "assets", ATLAS | {"meta": {"image": image}})
    for done in cli("preview", file, "--screenshot", "out.png"), cli("check", game):
        assert done.status == 0
        assert (f'"{image}", was not found, so "hero.png" is used' in done.out + done.err) == warned


def test_only_a_command_with_a_renderer_flag_advises_it(cli, write_game):
    done = cli("preview", write_hero(Path("art")), "--screenshot", "z.svg")
    assert done.err == 'z.svg: --screenshot writes a PNG. End the name in ".png".\n'
    done = cli("run", write_game({}), "--headless", "--ticks", "1", "--screenshot", "z.svg")
    assert "or pass --renderer svg" in done.err


def test_a_png_comes_out_as_rgba(cli):
    Image.new("L", (2, 1), 9).save("grey.PNG")
    assert cli("preview", "grey.PNG", "--screenshot", "out.png").status == 0
    assert pixels("out.png") == [[[9, 9, 9, 255]] * 2]


@pytest.mark.parametrize(
    ("file", "screenshot", "message"),
    [
        ("art/hero.json", "art/hero.png", "art/hero.png: --screenshot would replace an image"),
        ("art/hero.png", "art/hero.png", "art/hero.png: --screenshot would replace an image"),
        ("art/hero.json", "out.gif", "out.gif: --screenshot writes"),
        ("art/absent.json", "out.png", "art/absent.json: there is no such file"),
        ("art", "out.png", "art: it is not a file"),
        ("art/hero.ase", "out.png", "art/hero.ase: this kind of file cannot be previewed. In Aseprite"),
        ("art/torn.json", "out.png", "art/torn.json:2: "),
    ],
)
def test_mistakes_write_nothing(cli, file, screenshot, message):
    write_hero(Path("art"))
    Path("art/hero.ase").touch()
    Path("art/torn.json").write_text('{\n"frames": [')
    done = cli("preview", file, "--screenshot", screenshot)
    assert done.status == 1 and done.err.replace("\\", "/").startswith(message)
    assert pixels("art/hero.png") == [[RED, BLUE]] and not list(Path().glob("out.*"))


def test_the_window_shows_the_picture_enlarged_until_escape(cli, gl, monkeypatch):
    shown, keys, open_renderer = [], [["escape"], []], preview.open_renderer

    def open_hidden(name, view, assets, **options):
        renderer = open_renderer(name, view, assets)
        monkeypatch.setattr(renderer, "poll", keys.pop)
        monkeypatch.setattr(renderer, "present", lambda: shown.append(renderer.pixels()))
        return renderer

    monkeypatch.setattr(preview, "open_renderer", open_hidden)
    write_hero(Path("art"))
    assert cli("preview", "art/hero.png").status == 0
    (frame,) = shown
    assert Image.fromarray((frame == RED).all(-1)).getbbox() == (120, 60, 128, 68)


MISNAMED = {
    "game.yaml": "name: test\nstart: a\nsystems: [Animate]\n",
    "prefabs/a.yaml": """
        cells:
          sprite: {texture: hero#rum1}
          animation: {clip: hero#rum}
          text: {font: title}
    """,
}


def test_check_places_unknown_frames_clips_and_fonts(cli, write_game):
    game = write_game(MISNAMED)
    write_hero(game / "assets")
    done = cli("check", game, "--json")
    assert [(p["line"], p["field"], p["fix"]) for p in done.json()["problems"]] == [
        (2, "sprite.texture", 'Did you mean "run1"?'),
        (3, "animation.clip", 'Did you mean "run"?'),
        (4, "text.font", "There are no fonts."),
    ]
    assert (done.status, done.err) == (1, "")


def test_a_window_reports_all_before_its_first_frame(write_game):
    game = write_game({**MISNAMED, "game.yaml": "name: test\n"})
    write_hero(game / "assets")
    with pytest.raises(cellengine.CellEngineError) as caught:
        cellengine.Loop(cellengine.load(game).new_world()).run_in_real_time(1, object())
    assert sorted(p.field for p in caught.value.problems) == ["animation.clip", "sprite.texture", "text.font"]


def test_check_warns_of_what_will_not_look_as_meant(cli, write_game):
    prefab = """
        children:
          - {name: a, cells: {sprite: {anchor_y: 1}, animation: {clip: hero#run}}}
          - {name: b, cells: {sprite: {texture: hero#run1}}}
          - {name: c, cells: {text: {value: "caf\\u00e9"}}}
          - {name: d, cells: {animation: {clip: hero#run2}}}
    """
    game = write_game({"prefabs/a.yaml": prefab})
    write_hero(game / "assets", ATLAS | {"meta": {"image": "hero.png", "size": {"w": 4, "h": 2}}})
    report = cli("check", game, "--json").json()
    expected = [
        (1, "the image is 2 x 1 pixels"),
        (2, "does not run Animate"),
        (3, 'the pivot of "hero#run1" is not applied'),
        (4, 'no font of the game has "é"'),
        (5, "does not run Animate"),
        (5, "no sprite to play on"),
    ]
    assert report["ok"]
    for warning, (line, cause) in zip(report["warnings"], expected, strict=True):
        assert warning["line"] == line and cause in warning["cause"]


def test_text_on_screen_is_exactly_its_glyphs_on_whole_pixels(cli, gl, write_game):
    prefab = "cells: {hud: {}, transform: {x: 3.3, y: 20}, text: {value: Score 17, valign: baseline}}\n"
    game = write_game({"game.yaml": "name: t\nstart: a\nview: {size: [81, 31]}\n", "prefabs/a.yaml": prefab})
    assert cli("run", game, "--headless", "--ticks", 0, "--screenshot", "out.png").status == 0
    expected = Image.new("L", (81, 31))
    assets = cellengine.load(game).assets
    laid_out = assets.typesetter.layout("Score 17", Style("", 16, "left", "baseline", 0))
    for name, (left, top, _, _) in zip(laid_out.textures, laid_out.boxes.tolist(), strict=True):
        expected.paste(255, (3 + left, 20 + top), Image.fromarray(assets.image(name)[..., 3]))
    assert expected.getbbox() and np.allclose(np.array(pixels("out.png"))[..., 0], expected, atol=1)
