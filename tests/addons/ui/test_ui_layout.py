import io
import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import cellengine
from cellengine.draw import PlayerEvent

LOG = """
    cells: {panel: {width: 200, margin: 10}}
    children:
      - name: log
        cells: {list: {items: purse.log, height: 100, follow: true}}
        children: [{cells: {button: {text: "{item}", emit: act, color: "#ff0000"}}}]
      - cells: {label: {text: "You have {'many more ' if purse.hard else ''}{purse.gold} gold coins"}}
      - {name: rich, cells: {bar: {bind: purse.gold, max: 99, shown: purse.gold > 50}}}
"""


def sprites(world):
    """Every sprite of the interface, with its clip and its texture's name."""
    return [
        (overlay.clip, rows.textures[texture], *rest)
        for overlay in world.draw().overlays
        for rows in [overlay.run.sprites]
        for texture, *rest in zip(
            *(each.tolist() for each in (rows.texture, rows.x, rows.y, rows.width, rows.height, rows.color)),
            strict=True,
        )
    ]


def test_a_negative_margin_overlaps(play):
    card = "{name: %s, cells: {panel: {width: 40, height: 60, margin: [0, -15, 0, 0]}}}"
    _, ui, _ = play(hud=f"cells: {{row: {{gap: 0}}}}\nchildren: [{card % 'ace'}, {card % 'king'}]")
    assert ui.box("king")[0] - ui.box("ace")[0] == 25


def test_flexbox_and_anchors(play):
    hud = """
        children:
          - cells: {row: {anchor: bottom, width: 50%, height: 40, gap: 10, margin: 5, align: stretch}}
            children:
              - {name: a, cells: {panel: {width: 100, x: -3}}}
              - {name: gone, cells: {panel: {width: 100, shown: purse.hard}}}
              - {name: b, cells: {panel: {grow: 1}}}
          - cells: {column: {anchor: fill, padding: [20, 30], justify: center, align: end}}
            children:
              - {name: c, cells: {panel: {width: 60, height: 60}}}
              - {name: d, cells: {panel: {width: 30, height: 30, anchor: top_right}}}
    """
    handlers = logging.root.handlers[:]
    world, ui, _ = play(hud=hud)
    boxes = [(197, 555, 100, 40), (310, 555, 290, 40), (710, 270, 60, 60), (770, 0, 30, 30)]
    assert [ui.box(name) for name in "abcd"] == boxes
    world.resource("purse").hard = True
    assert ui.box("b") == (420, 555, 180, 40) and logging.root.handlers == handlers


def test_a_scaled_interface_keeps_its_pointer(play):
    hud = "name: a\ncells: {button: {anchor: bottom_right, margin: 10, width: 100, height: 40, emit: act}}"
    world, ui, acts = play(ui="scale: 0.5", hud=hud)
    assert ui.box("a") == (745, 575, 50, 20) and not ui.click(744, 580) and ui.click(745, 580)
    world.step()
    assert len(acts) == 1


def test_a_selection_covers_only_its_letters_in_mixed_directions(play):
    world, ui, _ = play(hud="name: a\ncells: {text_field: {}}")
    ui.type("a", "a\u05d0\u05d1\u05d2")
    ui.key("home", "left_shift+right", "left_shift+right")
    (_, _, x, _, width, *_), (_, _, second, *_) = (each for each in sprites(world) if each[-1][3] == 110)
    assert second > x + width + 10


def test_a_long_list_has_few_widgets_and_reaches_every_row(play):
    world, ui, acts = play(hud=LOG)
    world.resource("purse").log = [f"row {number}" for number in range(5000)]
    _, top, _, height = ui.box("log")
    assert sum(ui.box("log/4999")[1::2]) == top + height and len(ui.text("log").splitlines()) < 60
    ui.press("log/2500")
    world.resource("purse").log.pop()
    world.step()
    assert acts[0].index == 2500
    y = ui.box("log/2500")[1]
    ui.key(*["wheel_up"] * 12, *["wheel_down"] * 11)
    assert ui.box("log/2500")[1] == y + 48
    ui.press("log/0")
    ui.key("tab", *["down"] * 45)
    assert ui.focused == "log/45" and top <= ui.box("log/45")[1] < top + height
    left, _, width, _ = ui.box("log")
    world.player_side.send(
        PlayerEvent("pointer", x=left + width - 2, y=top + 50), PlayerEvent("press", "mouse_left")
    )
    world.player_side.send(PlayerEvent("pointer", x=0, y=599), PlayerEvent("release", "mouse_left"))
    assert ui.text("log").endswith("row 4998")


def test_a_dialog_never_outgrows_the_screen(play):
    hud = """
        name: box
        cells: {dialog: {}}
        children:
          - {name: log, cells: {list: {items: 60}}, children: [{cells: {label: {bind: item}}}]}
          - {name: ok, cells: {button: {text: OK}}}
    """
    _, ui, _ = play(hud=hud)
    assert ui.box("box")[1::2] == (0, 600) and sum(ui.box("ok")[1::2]) < 600
    before = ui.box("log/0")[1]
    ui.key("up", "down")
    assert ui.focused == "log" and ui.box("log/0")[1] == before - 40


def test_what_is_kept_between_frames_is_what_a_fresh_player_would_see(make_game, ui_files):
    game = make_game(ui_files(hud=LOG))
    states = st.tuples(
        st.integers(0, 10**6), st.booleans(), st.lists(st.sampled_from(["a", "bb"]), max_size=6)
    )

    @settings(max_examples=8)
    @given(st.lists(states, min_size=2, max_size=5))
    def check(history):
        kept, fresh = game.new_world(), game.new_world()
        for world, shown in (kept, history), (fresh, history[-1:]):
            purse = world.resource("purse")
            for purse.gold, purse.hard, purse.log in shown:
                world.draw()
        assert sprites(kept) == sprites(fresh)
        assert kept.draw().overlays[0] is kept.draw().overlays[0]

    check()


def test_renderers_clip_lists_and_slice_skins(play, gl):
    frame, png = np.full((6, 6, 4), (0, 255, 0, 255), np.uint8), io.BytesIO()
    frame[2:4, 2:4] = 0, 0, 255, 255
    Image.fromarray(frame).save(png, "PNG")
    more = {
        "assets/frame.png": png.getvalue(),
        "assets/ui.theme": "styles: {panel: {skin: frame, skin_scale: 2}}",
    }
    world, ui, _ = play(hud=LOG, more=more)
    world.resource("purse").log = ["x"] * 9
    with world.game.open_renderer() as renderer:
        renderer.render(world.draw())
        pixels = renderer.pixels()[..., :3].tolist()
    _, top, _, height = map(int, ui.box("log"))
    assert [pixels[y][40] for y in (9, 10, 13, 14)] == [[0, 0, 0], [0, 255, 0], [0, 255, 0], [0, 0, 255]]
    red = [y for y, row in enumerate(pixels) if row[40] == [255, 0, 0]]
    assert red[0] == top and red[-1] == top + height - 2
    with world.game.open_renderer("svg") as renderer:
        renderer.render(world.draw())
        assert f'y="{top}" width="176" height="{height}">' in renderer.encode().decode()


@pytest.mark.filterwarnings("error")
def test_prefabs_and_themes_reload(play):
    menu = "cells: {dialog: {}}\nchildren: [{name: a, cells: {label: {text: 'Old {local.n}'}}}]"
    world, ui, _ = play(ui="keys: {escape: menu}", more={"assets/ui.theme": "{}"}, menu=menu)
    reloader, folder = cellengine.Reloader(cellengine.Loop(world)), world.game.folder
    ui.key("escape")
    ui.local["n"] = 3
    height = ui.box("a")[3]
    (folder / "prefabs/menu.yaml").write_text(menu.replace("Old", "New"))
    (folder / "assets/ui.theme").write_text("styles: {default: {size: 40}}")
    reloader.reload()
    assert ui.text("a") == "New 3" and ui.box("a")[3] > 2 * height


@pytest.mark.parametrize("count", [20, 2000])
def test_a_list_that_goes_across_scrolls_that_way(play, count):
    hud = f"""
        name: cards
        cells: {{list: {{items: "{count}", direction: row, width: 200, gap: 0}}}}
        children: [{{cells: {{button: {{text: "{{item}}", width: 50, height: 30, padding: 0, emit: act}}}}}}]
    """
    world, ui, acts = play(hud=hud)
    assert ui.box("cards") == (0, 0, 200, 40) and not ui.click(225, 15)
    assert ui.click(10, 15, "wheel_down") and ui.box("cards/1") == (2, 0, 50, 30)
    ui.click(199, 36)  # The end of the scroll bar.
    ui.click(175, 15)
    ui.press("cards/10")
    world.step()
    world.step()
    assert [act.index for act in acts] == [count - 1, 10] and 0 <= ui.box("cards/10")[0] <= 150
    ui.key("tab")
    first = int(ui.focused.split("/")[1])
    ui.key(*["right"] * 6)
    assert ui.focused == f"cards/{first + 6}" and 0 <= ui.box(ui.focused)[0] <= 150


def test_a_list_that_fills_from_the_bottom_scrolls_once_it_is_full(play):
    world, ui, _ = play(hud=LOG.replace("follow: true", "follow: true, justify: end"))
    for count in 1, 20:
        world.resource("purse").log = list(map(str, range(count)))
        assert sum(ui.box(f"log/{count - 1}")[1::2]) == sum(ui.box("log")[1::2])
    ui.press("log/0")
    assert ui.box("log/0")[1] == ui.box("log")[1]
