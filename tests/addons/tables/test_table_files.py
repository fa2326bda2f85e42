"""Tables as people and spreadsheets save them, and what is said of their mistakes."""

import json

import pytest

import cellengine

WHITE, RED = (255, 255, 255, 255), (255, 0, 0, 255)
COLUMNS = "name damage mass rare slot tint next drop parts reach".split()  # noqa: SIM905
EXPECTED = {
    "knife": ["Knife", 2, 0.25, False, "hand", WHITE, "sword", "", (), (0, 0)],
    "sword": ["Sword, long", 1200, 1.5, True, "hand", RED, None, "blade", ("knife", "rope"), (1, 2.5)],
    "rope": ['A "good"\nrope', 1, 0.5, False, "bag", WHITE, None, "", (), (3, 3)],
}
GERMAN = (
    "Key;Name;Damage;Mass;Rare;Slot;Tint;Next;Drop;Parts;Reach;# Notiz;;\r\n"
    "knife;Knife;2;25%;FALSCH;;;sword;;;;stumpf;;\r\n"
    "sword;Sword, long;1.200;1,5;WAHR;;#ff0000;;blade;knife, rope;1|2,5;;;\r\n"
    'rope;"A ""good""\nrope";;;;bag;;;;;3;;;\r\n;;;;;;;;;;;;;\r\n\r\n'
)
ROWS = {
    "knife": {"name": "Knife", "damage": 2, "mass": 0.25, "next": "sword", "rare": None},
    "sword": {
        "name": "Sword, long",
        "damage": 1200,
        "mass": 1.5,
        "rare": True,
        "tint": "#ff0000",
        "drop": "blade",
        "parts": ["knife", "rope"],
        "reach": [1, 2.5],
    },
    "rope": {"name": 'A "good"\nrope', "slot": "bag", "reach": 3},
}


def rows_of(folder, table="items", columns=COLUMNS):
    rows = cellengine.load(folder).new_world().tables[table]
    return {row.key: [getattr(row, name) for name in columns] for row in rows}


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"items.csv": GERMAN.encode("utf-8-sig")},
        {"items.csv": ("sep=;\r\nOur items;;\r\n\r\n" + GERMAN).encode()},
        {"items.tsv": GERMAN.replace(";", "\t").encode("utf-16")},
        {"items.json": ROWS},
        {"items.yaml": [{"id": key, **row} for key, row in ROWS.items()]},
        {
            "items.a.yml": {"knife": ROWS["knife"]},
            "more/items.json": {key: ROWS[key] for key in ("sword", "rope")},
        },
    ],
)
def test_every_form_gives_the_same_rows(armoury, files):
    given = {"tables/items.csv": None} | {f"tables/{name}": each for name, each in files.items()}
    assert list(rows_of(armoury(given if files else {})).items()) == list(EXPECTED.items())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key,damge\na,1", ':1: items: column "damge" is unknown. Did you mean "damage"?'),
        ('key,name,damage\na,"x\ny",1\nb,,-1', ":4: items.b.damage: -1 is out of range"),
        (
            "key,next\nsword,\nb,swrod",
            ':3: items.b.next: table "items" has no row "swrod". Did you mean "sword"?',
        ),
        ("key,drop\na,blad", ':2: items.a.drop: prefab "blad" is unknown. Did you mean "blade"?'),
        ("key,name\na,x\na,y", ':3: row "a" is already on line 2'),
        ("key,name\n,x", ':2: the row has no "key"'),
        ("key,mass\na,1,5", ':2: "5" is in a column with no heading'),
        ("key;mass\na;1.500", ':2: items.a.mass: "1.500" may mean 1500 or 1.500'),
        ('key,damage\na,"1,000"', ':2: items.a.damage: "1,000" may mean 1000 or 1.000'),
        ("key;reach\na;1,5", ':2: items.a.reach: "1,5" may be one number or two'),
        ('key,name\na,"x\nb,y', ":2: a quoted cell is not closed"),
        ("key,name\na,#REF!", ":2: name: the cell holds the formula error #REF!"),
        ("key,was\na,b\nb,", ':2: items.a: its "was", "b", is still a row'),
        ("key,name\na,é".encode("cp1252"), ":2: the file is not UTF-8 text"),
    ],
)
def test_a_mistake_gives_one_problem_with_its_place(armoury, refusal, text, message):
    [problem] = refusal(armoury({"tables/items.csv": text}))
    assert problem.startswith(f"tables/items.csv{message}")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"tables/loot.csv": "a,b"}, 'tables/loot.csv: table "loot" has no schema. Write loot.schema.json'),
        (
            {"prefabs/a.yaml": "cells:\n  held: {item: swrod}"},
            'prefabs/a.yaml:2: held.item: table "items" has no',
        ),
        (
            {"cells/a.json": {"b": {"type": "row", "table": "item"}}},
            'a.b: table "item" is unknown. Did you mean',
        ),
        ({"cells/a.json": {"b": {"type": "row", "table": "items", "default": "x"}}}, 'has no row "x"'),
        ({"cells/a.json": {"b": {"type": "row"}}}, 'cells/a.json:2: a.b: a row needs "table"'),
        ({"cells/a.json": {"b": {"type": "asset"}}}, "cells/a.json:2: a.b: only a table's column can have"),
        ({"tables/a.schema.json": {"b": {"type": "entity"}}}, "a.schema.json:2: a.b: a table cannot hold"),
        (
            {
                "tables/a.schema.json": {"b": {"type": "asset"}},
                "tables/a.yaml": "x:\n  b: bom",
                "assets/boom.wav": b"",
            },
            'tables/a.yaml:2: a.x.b: asset "bom" was not found',
        ),
        (
            {"game.yaml": "name: a", "cells/held.json": {"b": {"type": "row", "table": "items"}}},
            "Add tables to the plugins in game.yaml",
        ),
    ],
)
def test_references_and_schemas_are_checked(armoury, refusal, files, message):
    [problem] = refusal(armoury(files))
    assert message in problem


def test_a_system_that_reads_unlisted_tables_is_told_what_to_add(armoury, refusal):
    system = "import cellengine\nclass A(cellengine.System):\n  def update(self):\n    self.world.tables.a"
    [problem] = refusal(
        armoury({"game.yaml": "name: a\nsystems: [A]", "cells/held.json": None, "systems/a.py": system})
    )
    assert problem.startswith("systems/a.py:4:") and "plugins: [tables]" in problem


def test_plugins_add_tables_rows_and_columns_and_mods_change_them(armoury):
    folder = armoury(
        {
            "game.yaml": "name: a\nplugins: [tables, ./more, ./mod]",
            "more/tables/items.yaml": "x-a: &a {damage: 9}\nx-axe: {<<: *a}\nknife: {damage: 50, rare: yes}",
            "more/tables/spells.schema.json": {"cost": 3},
            "more/tables/spells.csv": "id\nfire",
            "tables/spells.csv": "id,cost\nice,4",
            "mod/overrides/tables/items.schema.json": {"cursed": False},
            "mod/overrides/tables/items.csv": "key,damage,cursed\nsword,5,TRUE",
        }
    )
    assert list(rows_of(folder, columns=["damage", "rare", "cursed"]).items()) == [
        ("knife", [2, True, False]),
        ("sword", [5, True, True]),
        ("rope", [1, False, False]),
        ("x-axe", [9, False, False]),
    ]
    assert rows_of(folder, "spells", ["cost"]) == {"ice": [4], "fire": [3]}


def test_check_finds_names_in_systems(armoury, cli):
    system = """
        from cellengine import System
        class A(System):
            services = ["tables"]
            cells = ["held"]
            def update(self, held):
                if self.tick < 0:
                    print(held.item.damage, held.item.mas)
            def never_called(self, held):
                items = self.tables.items
                print(self.tables.item, items["swrod"])
                print(items[held.item].next.damge)
                print(items.pick(by="mass", slot="hnad"), items["sword"].upper(), items.damage.sum())
    """
    result = cli(
        "check", armoury({"systems/a.py": system, "game.yaml": "name: a\nplugins: [tables]\nsystems: [A]"})
    )
    assert result.status == 1 and (result.out + result.err).count("Did you mean") == 5
    for meant in ("items", "sword", "damage", "hand", "mass"):
        assert f'Did you mean "{meant}"?' in result.out + result.err


def test_types_describe_rows_and_their_files(armoury, cli):
    import jsonschema

    folder = armoury()
    assert cli("types", folder).status == 0
    text = (folder / "systems/cell_types.py").read_text()
    exec(text, {})
    assert (
        "next: _Fixed[ItemsRow | None]" in text and "items: ItemsTable" in text and "tables: Tables" in text
    )

    def validator(name):
        return jsonschema.Draft7Validator(json.loads((folder / f".schemas/{name}.json").read_text()))

    assert validator("items.rows").is_valid(ROWS) and not validator("items.rows").is_valid(
        {"a": {"next": "b"}}
    )
    assert validator("table").is_valid(json.loads((folder / "tables/items.schema.json").read_text()))
    assert validator("cell").is_valid(json.loads((folder / "cells/held.json").read_text()))
    assert not validator("prefab").is_valid({"cells": {"held": {"item": "swrod"}}})
