import pytest

import cellengine
from cellengine import CellEngineError
from cellengine.draw import PlayerEvent

CONTROLS = "input: {pointer: true, actions: {fire: [space, mouse_left, w], walk: down}}\nstart: hero"
HERO = "name: hero\ncells: {pack: {}}"
HUD = """
    cells: {panel: {}}
    children:
      - {name: buy, cells: {button: {enabled: purse.gold > 6, emit: act, fields: {price: 7}, key: b}}}
      - {name: tip, cells: {label: {text: Gold, tooltip: "{purse.gold} coins"}}}
      - name: bag
        cells: {grid: {items: hero.pack.slots, columns: 2}}
        children: [{cells: {slot: {text: "{item}"}}}]
      - {name: head, cells: {slot: {bind: hero.pack.head, accepts: dragged == 'hat'}}}
      - {name: bin, cells: {slot: {drop: act, drop_fields: {what: "{dragged}"}}}}
      - {name: chat, cells: {text_field: {key: t, emit: act, fields: {what: "{value}"}, clear: true}}}
"""
MENU = """
    cells: {dialog: {pause: true}}
    children:
      - {name: volume, cells: {slider: {bind: purse.volume, step: 0.1}}}
      - {name: hard, cells: {toggle: {text: Hard, bind: purse.hard}}}
      - {name: mode, cells: {choice: {bind: purse.mode}}}
      - {name: who, cells: {text_field: {bind: purse.name, limit: 12}}}
      - {name: ask, cells: {button: {text: Ask, open: sure}}}
"""
SURE = "cells: {dialog: {}}\nchildren: [{name: yes_, cells: {button: {emit: act, do: close_all}}}]"


@pytest.fixture
def game(play):
    return play(CONTROLS, "keys: {escape: menu, pad_start: menu}", hero=HERO, hud=HUD, menu=MENU, sure=SURE)


def fires(world):
    world.player_side.frame(0.01)
    world.step()
    return world.resource("input").fire_pressed


def test_a_button_taps_an_action_of_the_input(play):
    world, ui, _ = play(CONTROLS, hero=HERO, hud="cells: {button: {text: Fire, do: tap('fire')}}")
    ui.press("Fire")
    assert [fires(world), fires(world)] == [True, False]


def test_keys_clicks_and_buttons_that_it_leaves_reach_the_input_with_no_frame(play):
    world, ui, _ = play(CONTROLS.replace("w]", "pad_x]"), hero=HERO)
    loop, seen = cellengine.Loop(world), []
    for key, x in ("space", 0), ("pad_x", 0), (None, 410), (None, 420):
        ui.key(key) if key else ui.click(x, 300)
        world.step()
        seen.append((world.resource("input").fire_pressed, world.resource("input").pointer_x))
    assert seen == [(True, 0), (True, 0), (True, 10), (True, 20)] and not loop.ticks_run


def test_a_translated_tooltip_is_drawn_with_its_arguments_as_they_are(play):
    hud = 'name: hud\ncells: {panel: {padding: 20, tooltip: {tr: hello, who: "{purse.name}"}}}'
    more = {"tables/translations.csv": "key,en\nhello,Hi {who}"}
    world, ui, _ = play(plugins="ui, tables", more=more, hud=hud)
    world.resource("purse").name = "{purse.gold}"

    def sprites():
        return sum(len(each.run.sprites.x) for each in world.draw().overlays)

    assert ui.tooltip("hud") == "Hi {purse.gold}"
    whole, world.resource("purse").name = sprites(), "x"
    assert ui.tooltip("hud") == "Hi x" and (whole - sprites()) / len("purse.gold}") in (
        1,
        2,
    )  # With a shadow.


def test_what_the_interface_uses_does_not_reach_the_world(game):
    world, ui, acts = game
    assert ui.click(3, 3) and not fires(world)
    ui.press("buy")
    assert not fires(world) and len(acts) == 1
    assert not ui.click(700, 500) and fires(world)
    assert not ui.key("space") and fires(world) and not ui.key("down")
    ui.key("t", "w", "space")
    assert ui.focused == "chat" and not fires(world)
    ui.key("escape")
    assert ui.focused is None and ui.opened == []
    ui.key("escape", "w")
    assert ui.click(790, 590) and not fires(world) and ui.opened == ["menu"]
    with pytest.raises(CellEngineError, match="covered"):
        ui.press("bag/0")


def test_two_quick_presses_cannot_spend_the_same_gold(game):
    world, ui, _ = game
    world.resource("purse").gold = 15
    ui.key("b", "b", "b")
    world.step()
    between = world.snapshot()
    for _ in range(2):
        world.restore(between)
        world.step(4)
        assert world.resource("purse").gold == 1
    with pytest.raises(CellEngineError, match="disabled"):
        ui.press("buy")


@pytest.mark.parametrize(
    "keys", ["escape down right enter", "pad_start pad_dpad_down pad_left_stick_right pad_a"]
)
def test_keys_and_pads_work_a_menu(game, keys):
    (world, ui, acts), (start, down, right, accept) = game, keys.split()
    ui.key(start, right, right, down, accept, down, right, right, down, down)
    assert (ui.value("volume"), ui.value("hard"), ui.value("mode"), ui.focused) == (0.7, True, "cruel", "ask")
    world.step()
    purse = world.resource("purse")
    assert (round(purse.volume, 6), purse.hard, purse.mode) == (0.7, True, "cruel")
    ui.key(accept, "pad_b")
    assert ui.focused == "ask" and ui.opened == ["menu"]
    ui.key(down)
    assert ui.focused == "volume"
    ui.key("up", accept, accept)
    world.step()
    assert len(acts) == 1 and ui.opened == [] and ui.focused is None


def test_a_dialog_pauses_the_loop_and_still_works(game):
    world, ui, _ = game
    loop = cellengine.Loop(world)
    ui.key("escape")
    assert loop.advance(0.1) == 0
    left, top, width, _ = ui.box("volume")
    send = world.player_side.send
    send(PlayerEvent("pointer", x=left + width / 2, y=top + 9), PlayerEvent("press", "mouse_left"))
    for x in range(0, 500, 100):
        send(PlayerEvent("pointer", x=left + x, y=0))
        loop.advance(0.1)
    send(PlayerEvent("release", "mouse_left"))
    loop.advance(0.1)
    loop.advance(0.1)
    assert (world.tick, world.resource("purse").volume) == (1, 1)
    ui.key("escape")
    assert loop.advance(0.1) > 0


def test_dragging_by_mouse_and_by_keys(game):
    world, ui, acts = game
    pack = world.get(world.find("hero"), "pack")
    for source, target in ("bag/0", "head"), ("bag/2", "head"), ("head", "bag/0"), ("bag/1", "bag/0"):
        ui.drag(source, target)
        world.step()
    assert (pack.slots.tolist(), pack.head) == (["sword", "", "", ""], "hat")
    ui.drag("bag/0", "bin")
    ui.key("pad_back", "pad_dpad_down")
    assert ui.tooltip() == "10 coins"
    ui.key("pad_dpad_down", "pad_x", "pad_b", "pad_a", "pad_dpad_right", "pad_dpad_down", "pad_a")
    world.step(2)
    assert pack.slots == ["", "", "", "sword"] and (acts[0].what, acts[0].dragged_index) == ("sword", 0)


def test_what_the_game_takes_away_is_no_longer_carried(game):
    world, ui, _ = game
    pack = world.get(world.find("hero"), "pack")
    ui.press("bag/0")
    pack.slots[0] = "bomb"
    ui.press("bag/1")
    world.step()
    assert pack.slots == ["bomb", "", "hat", ""]


def test_editing_a_line(game):
    world, ui, _ = game
    side = world.player_side

    def after(*keys, text=""):
        ui.key(*keys)
        side.send(*(PlayerEvent("text", text=each) for each in text))
        return ui.value("who")

    ui.key("escape")
    ui.type("who", "one ze\u0301ro")
    assert after("left", "left", "backspace") == "one zro"
    assert (
        after("left_control+left", "left_shift+end", "left_control+x", "home", "left_control+v") == "zroone "
    )
    assert after("left_control+z", "left_control+a", "right", text="!") == "one !"
    side.clipboard = "a\nb\tcdee\u0301f"
    assert after("left_control+v") == "one !a b cde" and after(text="x") == "one !a b cde"
    assert after("backspace", "backspace", "left_control+v") == "one !a b ca "
    left, top, _, _ = ui.box("who")
    ui.click(left + 15, top + 9)
    ui.click(left + 15, top + 9)
    assert after(text="2") == "2 !a b ca "
    assert (
        after("pad_a", "pad_x", "pad_dpad_down", "pad_a", "pad_left_bumper", "pad_a", "pad_start")
        == "2 !a b caqQ"
    )
    world.step()
    assert world.resource("purse").name == "2 !a b caqQ" and ui.opened == ["menu"]
    world.resource("purse").name = "x"
    assert after() == "x"


def test_the_key_that_opens_a_field_is_not_typed_in_it(game):
    world, ui, acts = game
    for letter in "tt":
        events = (
            PlayerEvent("press", letter),
            PlayerEvent("text", text=letter),
            PlayerEvent("release", letter),
        )
        world.player_side.send(*events)
    ui.key("enter")
    world.step()
    assert [act.what for act in acts] == ["t"] and ui.value("chat") == "" and ui.focused is None


def test_a_session_replays_with_no_interface(play, tmp_path):
    world, ui, _ = play("start: hero", "keys: {escape: menu}", hero=HERO, hud=HUD, menu=MENU, sure=SURE)
    steps = [("press", "buy"), ("drag", "bag/0", "bag/1"), ("key", "escape"), ("type", "who", "Zo\xeb [x]")]
    with cellengine.Recording(world, tmp_path / "run.replay"):
        for method, *arguments in (*steps, ("choose", "mode", "fair")):
            getattr(ui, method)(*arguments)
            world.step(2)
    result = cellengine.replay(world.game, tmp_path / "run.replay")
    assert result.ending == "end" and result.world.hash() == world.hash()
    assert result.world.resource("purse").name == "Zo\xeb [x]" and result.world.resource("purse").gold == 3
    assert result.world.player_side.existing() == []


def test_a_games_dialog_leaves_the_game_its_other_keys(play):
    hud = """
        cells: {dialog: {shown: state == 'title'}}
        children:
          - {name: story, cells: {label: {text: Once upon a time, reveal: 10}}}
          - {name: go, cells: {button: {text: Play, set: {game_state.next: playing}}}}
    """
    world, ui, _ = play(CONTROLS + "\nstates: [title, playing]", hero=HERO, hud=hud)

    def sprites():
        return sum(len(each.run.sprites) for each in world.draw().overlays)

    none = sprites()
    world.player_side.frame(0.4)
    assert not ui.key("w") and sprites() == none + 2 * len("Once")
    assert ui.key("space") and sprites() == none + 2 * len("Onceuponatime")
    ui.key("space")
    world.step()
    assert not ui.shown("go") and not ui.key("space")
