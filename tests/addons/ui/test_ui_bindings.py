import pytest

import cellengine
from cellengine import CellEngineError

HERO = "name: hero\ncells: {pack: {friend: pal}}\nchildren: [{name: pal, cells: {pack: {hp: 5}}}]"
TEXTS = {
    "{purse.gold} of {purse.gold * 2.5}": "10 of 25",
    "{purse.volume:.0%} {purse.gold:03d} {{x}}": "50% 010 {x}",
    "{hero.pack.friend.pack.hp} {pack.hp} {pack.pack.hp}": "5 80 80",
    "<{nobody.pack.hp}{1 / 0}{pal.pack.friend.pack.hp + 1}>": "<>",
    "{'rich' if purse.gold != 3 and 1 < purse.gold <= 10 else 'poor'}": "rich",
    "{hero.pack.slots[:1]} {len(query('pack'))} {clock(125.9)} {purse.counts.wood}": "sword 2 2:05 2",
    "{state} {local.tab} {children(hero)[0].pack.hp} {purse.mode in ['easy']}": "title one 5 True",
    "{'ab' * 999999}{purse.name or 'none'}": "none",
}


def labels(texts):
    rows = [{"name": f"n{at}", "cells": {"label": {"text": text}}} for at, text in enumerate(texts)]
    return {"cells": {"column": {}}, "children": rows}


def test_texts_show_their_bindings(play):
    world, ui, _ = play("start: hero\nstates: [title]", "local: {tab: one}", hero=HERO, hud=labels(TEXTS))
    assert [ui.text(f"n{at}") for at in range(len(TEXTS))] == list(TEXTS.values())
    before = world.hash()
    world.draw()
    assert world.hash() == before
    world.resource("purse").counts["wood"] = 7
    world.despawn(world.find("pal"))
    assert (ui.text("n2"), ui.text("n5")) == (" 80 80", "sword 1 2:05 7")


def test_a_players_text_is_never_markup_or_a_binding(play):
    world, ui, _ = play(
        hud=labels(["[color=#f00]{purse.name}[/color]", "[{purse.name}]"]), note=labels(["x"])
    )
    note = world.find("n0", under=world.spawn("note"))
    world.get(note, "node").name = "note_text"
    for name in ("[icon=nothing]{purse.gold}", "icon=nothing", "[[", "[color=bad]"):
        world.resource("purse").name = world.get(note, "label").text = name
        world.draw()
        assert (ui.text("n0"), ui.text("n1"), ui.text("note_text")) == (name, f"[{name}]", name)


def test_lists_repeat_their_rows_for_every_kind_of_item(play):
    hud = """
        cells: {row: {}}
        children:
          - name: dict
            cells: {list: {items: purse.counts}}
            children: [{cells: {label: {text: "{item.key}"}}}, {cells: {label: {bind: item.value}}}]
          - name: nested
            cells: {list: {items: "query('pack')", each: who}}
            children:
              - cells: {grid: {items: 2}}
                children:
                  - cells: {button: {text: "{who.pack.hp + index}", emit: act, fields: {who: "{who}"}}}
    """
    world, ui, acts = play("start: hero", hero=HERO, hud=hud)
    assert ui.text("dict").split() == ["wood", "2"] and ui.text("nested").split() == ["80", "81", "5", "6"]
    ui.press("nested/1/1")
    pal = world.find("pal")
    world.remove(world.find("hero"), "pack")  # The rows shift before the command is carried out.
    world.step()
    assert [(act.who, act.index) for act in acts] == [(pal, 1)] and ui.text("nested").split() == ["5", "6"]


def test_tables_and_translations(play):
    more = {
        "tables/goods.csv": "key,price\nlamp,3\nrope,4\n",
        "tables/goods.schema.json": {"price": {"type": "i32"}},
        "tables/translations.csv": """
            key,en,de
            buy,Buy {what} for {price},Kaufe {what}: {price}
            easy,Easy,Leicht
        """,
        "cells/held.json": {
            "$kind": "resource",
            "good": {"type": "row", "table": "goods", "default": "rope"},
        },
    }
    hud = """
        cells: {panel: {}}
        children:
          - name: shop
            cells: {list: {items: tables.goods}}
            children:
              - cells:
                  button:
                    text: {tr: buy, what: "[{item}]", price: "{item.price}"}
                    emit: act
                    fields: {what: "{item}", price: "{item.price}"}
          - {name: held, cells: {label: {text: "{held.good.price} {tables.goods.lamp.price} {tr('easy')}"}}}
          - {name: mode, cells: {choice: {bind: purse.mode, options: {easy: {tr: easy}}}}}
    """
    world, ui, acts = play(plugins="ui, tables", more=more, hud=hud)
    ui.press("Buy [rope] for 4")
    world.step()
    assert (acts[0].what, acts[0].price, ui.text("held")) == ("rope", 4, "4 3 Easy")
    world.translations.language = "de"
    assert ui.text("shop/0") == "Kaufe [lamp]: 3" and ui.text("held") == "4 3 Leicht"
    with pytest.raises(CellEngineError, match=r'hud.yaml:11.*Did you mean "price"'):
        play(plugins="ui, tables", more=more, hud=hud.replace("good.price", "good.prize"))


def test_spawned_widgets_follow_their_entities(play):
    card = """
        cells: {panel: {}}
        children:
          - {name: a, cells: {label: {text: "{owner.pack.hp}"}}}
          - {name: b, cells: {button: {text: B, set: {owner.pack.hp: 1}}}}
    """
    world, ui, _ = play("start: hero", hero=HERO, card=card)
    world.despawn(world.spawn_many(None, 9, transform={})[::-2])
    empty, card = world.snapshot(), world.spawn("card", node={"parent": world.find("pal")})
    world.spawn(label={"text": "last"}, node={"parent": card})
    ui.press("b")
    world.step()
    assert ui.text("card").split() == ["1", "B", "last"]
    world.get(card, "panel").padding = [0, 0]
    assert ui.box("a")[:2] == (0, 0)
    world.get(card, "panel").padding[1] = 7
    world.query("label").label.x[:] = 3
    assert ui.box("a")[:2] == (10, 0)
    world.set_parent(world.find("a"), None)
    assert ui.text("card").split() == ["B", "last"]
    world.restore(empty)
    assert not ui.shown("card") and not ui.shown("last")


MISTAKES = [
    ("label: {text: '{purse.glod}'}", 'Did you mean "gold"'),
    ("label: {text: '{prse.gold}'}", 'Did you mean "purse"'),
    ("label: {text: '{hero.pak.hp}'}", 'Did you mean "pack"'),
    ("label: {text: '{purse.gold'}", "never closed"),
    ("label: {text: '{purse.gold:99999d}'}", "not a format"),
    ("label: {text: '[color=mauve]x'}", "no colour"),
    ("label: {shown: \"state == 'titel'\"}", 'Did you mean "title"'),
    ("label: {shown: state == title}", "Write 'title'"),
    ("label: {shown: \"open('x')\"}", "no function"),
    ("label: {shown: purse.__class__}", "cannot have"),
    ("label: {shown: purse.gold >}", "not a binding"),
    ("label: {style: titel}", 'Did you mean "title"'),
    ("label: {width: wide}", "number of pixels"),
    ("label: {color: mauve}", "not a colour"),
    ("toggle: {bind: purse.gold}", "Bind it to a bool"),
    ("slider: {bind: purse.gold + 1}", "cannot be written"),
    ("list: {items: purse.log}", "no child"),
    ("button: {emit: acts}", 'Did you mean "act"'),
    ("button: {emit: act, fields: {prize: 1}}", 'Did you mean "price"'),
    ("button: {emit: act, fields: {price: much}}", "much"),
    ("button: {set: {state: title}}", "game_state.next"),
    ("button: {set: {purse.mode: hard}}", "hard"),
    ("button: {set: {'hero.pack.slots[local.at]': x}}", "player's side decides"),
    ("button: {do: clos}", 'Did you mean "close"'),
    ("button: {do: close(1)}", "does not take"),
    ("button: {do: tap('fire')}", 'input has no action "fire"'),
    ("button: {open: heros}", 'Did you mean "hero"'),
    ("button: {key: escap}", 'Did you mean "escape"'),
    ("button: {}, label: {}", "both"),
]


def test_each_mistake_has_its_file_and_line(write_game, ui_files):
    hud = "children:\n" + "".join(f"  - cells: {{{cells}}}\n" for cells, _ in MISTAKES)
    theme = {"assets/ui.theme": "styles:\n  button:\n    hover: {background: acent}"}
    with pytest.raises(CellEngineError) as raised:
        cellengine.load(
            write_game(ui_files("states: [title]", "keys: {esc: hud}", theme, hero=HERO, hud=hud))
        )
    found = {
        (each.file.replace("\\", "/").split("/")[-1], each.line): str(each) for each in raised.value.problems
    }
    wanted = {("hud.yaml", line): words for line, (_, words) in enumerate(MISTAKES, 2)}
    wanted |= {("ui.theme", 3): 'Did you mean "accent"', ("game.yaml", 4): 'Did you mean "escape"'}
    assert found.keys() == wanted.keys()
    assert [found[place] for place, words in wanted.items() if words not in found[place]] == []


def test_check_finds_missing_pictures_and_doubtful_names(write_game, ui_files, cli):
    hud = "children:\n  - cells: {image: {texture: lost}}\n  - cells: {label: {bind: orc.pack.hp}}"
    theme = {"assets/ui.theme": "styles:\n  panel: {skin: frame}"}
    result = cli("check", write_game(ui_files(more=theme, hud=hud, orc="cells: {pack: {}}")))
    said = " ".join((result.out + result.err).split())
    assert result.status == 1
    assert all(each in said for each in ("hud.yaml:2", "ui.theme:2", "hud.yaml:3", "Write name: orc"))


def test_a_bad_theme_and_a_cell_of_a_widgets_name_are_refused(make_game, ui_files):
    with pytest.raises(CellEngineError, match=r"ui.theme:2: styles.button.radius"):
        make_game(ui_files(more={"assets/ui.theme": "styles:\n  button: {radius: -1}"}))
    with pytest.raises(CellEngineError, match=r"slot.json.*Rename"):
        make_game(ui_files(more={"cells/slot.json": {"item": ""}}))
