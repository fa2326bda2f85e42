"""Widgets that stand in the world, and how the interface meets a game's own names and texts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine

ORC = """
    cells: {transform: {x: 30, y: 40}, pack: {}, velocity: {x: 600}}
    children:
      - name: hp
        cells: {transform: {y: -20}, bar: {bind: owner.pack.hp, width: 40, height: 10, anchor: bottom}}
      - {name: talk, cells: {button: {width: 20, height: 20, padding: 0, y: 20, emit: act}}}
      - {name: corner, cells: {label: {text: hi, anchor: top_left}}}
"""


def corners(world, alpha=1.0):
    """The clip and the top left corner of each part of the interface's picture."""
    runs = ((each.clip, each.run.sprites) for each in world.draw(alpha).overlays)
    return [(clip, sprites.x.min(), sprites.y.min()) for clip, sprites in runs]


def test_a_widget_follows_its_entity_and_the_camera(play):
    world, ui, acts = play(orc=ORC)
    orc = world.spawn("orc")
    assert (ui.box("hp"), ui.box("talk")) == ((410, 310, 40, 10), (420, 350, 20, 20))
    assert ui.box("corner")[:2] == (0, 0)
    camera = world.spawn(transform={"x": 10}, camera={"zoom": 2})
    assert ui.box("hp") == (420, 330, 40, 10)
    assert not ui.click(430, 335) and ui.click(440, 400)
    world.step()
    assert len(acts) == 1

    before = world.snapshot()
    world.get(orc, "transform").x = 10_000
    world.despawn(world.find("corner"))
    assert corners(world) == []
    world.restore(before)
    world.despawn(camera)
    assert ui.box("hp") == (410, 310, 40, 10)
    world.remove(orc, "transform")
    assert ui.box("talk")[:2] == (0, 20)
    world.add(orc, "transform")
    world.add(orc, "hud", anchor_x=0.25, anchor_y=0.5)
    assert ui.box("hp") == (180, 270, 40, 10)


def test_it_is_drawn_between_ticks_by_each_camera(play):
    world, _, _ = play(orc=ORC)
    orc = world.spawn("orc")
    world.despawn([world.find("talk"), world.find("corner")])
    for left in (0, 0.5):
        world.spawn(transform={"x": left * 100}, camera={"viewport": [left, 0, 0.5, 1]})
    assert corners(world) == [((0, 0, 400, 600), 210, 310), ((400, 0, 400, 600), 560, 310)]
    full = [each.run.sprites.width.sum() for each in world.draw().overlays]
    world.get(orc, "pack").hp = 8
    left, right = (each.run.sprites.width.sum() for each in world.draw().overlays)
    assert left == right < full[0]
    world.step()
    world.get(orc, "transform").x += 10
    assert [x for _, x, _ in corners(world, 0.5)] == [215, 565]


def test_a_change_is_seen_in_the_frame_of_a_spawn(play):
    world, ui, _ = play(orc=ORC)
    world.spawn("orc")
    label = world.find("corner")
    assert ui.text("corner") == "hi"
    world.get(label, "label").text = "ho"
    world.spawn(button={})
    assert ui.text("corner") == "ho"


@pytest.mark.parametrize("plugins", ["ui", "ui, tables"])
def test_no_text_from_a_binding_is_a_tag(play, plugins):
    world, ui, _ = play(hud="{name: chat, cells: {label: {text: '[{purse.name}]'}}}", plugins=plugins)
    pieces = ["\ufdd0", "\ufdd1", "[icon=none]", "icon=none", '["', '"]', "[", cellengine.tr("[icon=none]")]

    @settings(max_examples=40)
    @given(st.lists(st.sampled_from(pieces), max_size=5))
    def check(parts):
        world.resource("purse").name = "".join(parts)
        assert "\N{OBJECT REPLACEMENT CHARACTER}" not in ui.text("chat")

    check()
    for name in (pieces[-1], "\ufdd0[icon=none]\ufdd0\ufdd1"):
        world.resource("purse").name = name
        assert "[icon=none]" in ui.text("chat")


def test_a_cell_with_a_widgets_name_is_the_one_mistake(play):
    with pytest.raises(cellengine.CellEngineError) as caught:
        play(more={"cells/grid.json": {"n": 1}})
    assert [each.cause for each in caught.value.problems] == ['the plugin "ui" has a cell called "grid"']


def test_the_keyboard_on_the_screen_is_translated(play):
    more = {"tables/translations.csv": "key,en,de\nkeyboard.done,Done,Fertig\n"}
    world, ui, _ = play(plugins="ui, tables", more=more)
    ui.open("ui_keyboard")
    world.translations.language = "de"
    assert (ui.text("done"), ui.text("space")) == ("Fertig", "Space")
