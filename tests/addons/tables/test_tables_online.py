"""Rows and messages on their way to network clients, and through a recording."""

import cellengine
from cellengine import tr

from ...net.predicted import REPLICATE, Match, shooter
from .conftest import ARMOURY

SWAP = """
from cellengine import System, tr

class Swap(System):
    cells = ["held", "text"]
    services = ["tables"]

    def update(self, held, text):
        held.item = held.item.next or self.tables.items.pick()
        text.value = tr("holds", item=held.item.name, count=held.item.damage)
"""
FILES = {name: each for name, each in ARMOURY.items() if name != "game.yaml"} | {
    "tables/translations.csv": 'key,en,de\nholds,"{item}: {count, number}","{item} macht {count, number}"',
    "prefabs/smith.yaml": "cells: {transform: , text: , held: {item: knife, pack: [rope, sword]}}",
    "systems/swap.py": SWAP,
}


def test_a_client_reads_rows_from_its_own_tables_and_messages_in_its_own_language(make_game):
    replicate = {**REPLICATE, "held": "all", "text": ["value"]}
    match = Match(make_game(shooter(FILES, config={"plugins": ["tables"]}, replicate=replicate)))
    said = tr("holds", item=match.world.tables.items["sword"], count=1200)
    match.world.spawn("smith", held={"item": "sword"}, text={"value": said})
    match.run(20)
    (smith,) = match.replica.query("held").ids.tolist()
    held, translations = match.replica.get(smith, "held"), match.replica.translations
    assert held.item.damage == 1200 and [each.slot for each in held.pack] == ["bag", "hand"]
    translations.language = "de"
    assert translations.show(match.replica.get(smith, "text").value) == "sword macht 1.200"


def test_a_recording_matches_in_any_language_but_not_with_other_values(armoury, cli):
    folder = armoury(FILES | {"game.yaml": "name: test\nplugins: [tables]\nstart: smith\nsystems: [Swap]"})
    assert not cli("run", folder, "--headless", "--ticks", "20", "--record", folder / "run.replay").status
    game = cellengine.load(folder)
    game.new_world().translations.language = "de"
    assert cellengine.replay(game, folder / "run.replay").ending == "end"
    table = folder / "tables/items.csv"
    table.write_text(table.read_text().replace("1200", "1300"))
    assert cellengine.replay(cellengine.load(folder), folder / "run.replay").differs_at == 1
