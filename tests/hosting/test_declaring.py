"""`instances` in game.yaml."""

import pytest

import cellengine
from cellengine.addons.networking.plugin import entry_instance
from cellengine.net.protocol.schema import Schema

from .conftest import NET


def test_each_instance_overrides_the_game(realm):
    town, caves = realm.instance("town"), realm.instance("caves")
    assert [(each.tick_rate, each.config.start) for each in (town, caves)] == [(20, "town"), (10, "caves")]
    assert [each.system for each in town.config.systems] == ["Portals"]
    assert (entry_instance(realm), town.instance("dungeon/7").config.variant) == ("town", "dungeon")
    assert Schema(town).hash == Schema(caves).hash == Schema(realm).hash


@pytest.mark.parametrize(
    ("entry", "field", "words"),
    [
        ("caves: {start: cavs}", "instances.caves.start", "caves"),
        ("caves: {tick_rate: 0}", "instances.caves.tick_rate", ""),
        ("caves: {capcity: 2}", None, "capacity"),
        ("caves: {systems: [Portal]}", None, "Portals"),
        ("caves: {without: [Movement]}", "instances.caves.without", "not among"),
        ("caves: {entry: true}", "instances.caves.entry", "entry already"),
        ("caves: {fallback: twon}", "instances.caves.fallback", "town"),
        ("caves: {empty_seconds: 3}", "instances.caves.empty_seconds", "on_demand"),
        ("a/b: {}", "instances", "cannot name"),
    ],
)
def test_a_mistake_names_its_line(write_realm, entry, field, words):
    text = (
        f"name: a\nnet: {{replicate: {{transform: [x]}}}}\ninstances:\n  town: {{entry: true}}\n  {entry}\n"
    )
    with pytest.raises(cellengine.CellEngineError) as raised:
        cellengine.load(write_realm({"game.yaml": text}))
    (problem,) = raised.value.problems
    assert (problem.line, field or problem.field) == (5, problem.field)
    assert words in str(problem)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"net": None}, "only a networked game"),
        ({"instances": {"a": {"on_demand": True}}}, "nowhere to go"),
        ({"net": NET | {"commands": ["transfer"]}}, "only the server"),
        ({"net": NET | {"commands": ["news"]}}, "both a command and a message"),
        ({"net": NET | {"messages": ["client_left"]}}, "means nothing in another"),
    ],
)
def test_settings_that_do_not_go_together(write_realm, settings, words):
    with pytest.raises(cellengine.CellEngineError, match=words):
        cellengine.load(write_realm(**settings))


def test_check_follows_portals(write_realm, cli):
    gate = "children: [{cells: {portal: {to: cavs}}}, {cells: {portal: {to: caves, at: nowhere}}}]"
    found = cli("check", write_realm({"prefabs/gate.yaml": gate}), "--json").json()
    assert [each["field"] for each in found["problems"]] == ["portal.to"]
    assert [each["field"] for each in found["warnings"]] == ["portal.at"]


def test_run_takes_one_instance(realm, cli, tmp_path):
    save = tmp_path / "caves.json"
    assert (
        cli("run", realm.folder, "--instance", "caves", "--headless", "--ticks", 1, "--save", save).status
        == 0
    )
    assert realm.instance("caves").load_world(save).find("mouth")
