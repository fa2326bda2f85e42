"""Messages in the player's language."""

# ruff: noqa: E501

import numpy as np
import pytest

import cellengine
from cellengine import CellEngineError, tr

TABLE = """
    key,en,ru,fr,pt_br,notes
    coins,"{count, plural, =0 {No coins} one {# coin} other {# coins}}","{count, plural, one {# монета} few {# монеты} many {# монет} other {# монеты}}","{count, plural, one {# pièce} other {# pièces}}",,
    found,{who} found {item},{who} нашёл {item},{who} trouve l'{item},,A line of the log
    sword,sword,меч,épée,espada,
    place,"{n, selectordinal, one {#st} two {#nd} few {#rd} other {#th}} '{'{share, number, percent}'}' {hot, select, true {it''s hot} other {#}}",,,,
"""
FILES = {
    "game.yaml": "name: test\nplugins: [tables]",
    "tables/translations.csv": TABLE,
    "prefabs/label.yaml": "cells: {transform: , text: {value: {tr: coins, count: 21}}}",
}


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


@pytest.mark.parametrize(
    ("language", "message", "expected"),
    [
        ("en", [tr("coins", count=each) for each in (0, 1, 1.0, 1.5, 1200)], "No coins|1 coin|1 coin|1.5 coins|1,200 coins"),
        ("ru", [tr("coins", count=each) for each in (21, 3, np.int8(11), 1.5)], "21 монета|3 монеты|11 монет|1,5 монеты"),
        ("fr_CA.UTF-8", [tr("coins", count=0), tr("found", who="{item}", item=tr("sword"))], "0 pièce|{item} trouve l'épée"),
        ("pt", [tr("sword"), tr("coins", count=0.5), tr("nothing"), tr("found")], "espada|0.5 coins|nothing|{who} found {item}"),
        ("en", [tr("place", n=22, share=0.25, hot=True), tr("place", n=11, share=1, hot=False)], "22nd {25%} it's hot|11th {100%} #"),
    ],
)  # fmt: skip
def test_messages_are_shown_by_the_languages_rules(game, language, message, expected):
    translations = game.new_world().translations
    translations.language = language
    assert game.assets.shown("|".join(message)) == expected
    assert translations.languages == ("en", "ru", "fr", "pt-BR") and translations.name("fr") == "Français"


def test_drawing_follows_the_language_and_the_world_does_not(game):
    world = game.new_world()
    world.spawn("label")
    world.spawn(transform={}, text={"value": "Got: " + tr("sword")})
    before = world.hash()
    for language, text in (("en", "21coinsGot:sword"), ("fr", "21piècesGot:épée")):
        world.translations.language = language
        assert len(world.draw()) == len(text) and world.hash() == before
    assert game.assets.text_size(tr("sword")) == game.assets.text_size("épée")
    with pytest.raises(CellEngineError, match='no language "de"'):
        world.translations.language = "de"


def test_arguments_are_never_markup(make_game):
    table = "key;en\nsay;[{who}] {n, plural, other {[color=#f00]#[/color]}} {what}\nred;[color=#f00]x[/color]"
    world = make_game(FILES | {"tables/translations.csv": table}).new_world()
    message = tr("say", who="color=#0f0", n=2, what="[icon=none]" + tr("red"))
    world.spawn(transform={}, text={"value": message, "markup": True})
    assert len(world.draw()) == len("[color=#0f0]2[icon=none]x")


def test_a_tick_system_may_set_the_language_but_not_see_it(make_game):
    system = """
        from cellengine import System, tr
        class Peek(System):
            compiled = False
            def update(self):
                self.world.translations.language = "fr"
                self.world.game.assets.text_size(tr("sword"))
    """
    world = make_game(
        FILES | {"game.yaml": FILES["game.yaml"] + "\nsystems: [Peek]", "systems/a.py": system}
    ).new_world()
    with pytest.raises(CellEngineError, match="cannot see the player's language"):
        world.step()
    assert world.translations.language == "fr"


def test_plugins_bring_rows_and_a_reload_keeps_the_language(write_game):
    folder = write_game(
        {
            "game.yaml": "name: test\nplugins: [tables, ./dialogs]\ntranslations: {language: id}",
            "dialogs/tables/translations.csv": "key,en\nquit,Quit\nload,Load",
            "tables/translations.yaml": "hello: {de: Hallo, no: Hei}\nquit: {de: Ende}",
            "tables/translations.id.csv": "key,id\nhello,Halo",
        }
    )
    world = cellengine.load(folder).new_world()
    line = " ".join(map(tr, ["hello", "quit", "load"]))
    assert sorted(world.translations.languages) == ["de", "id", "no"]
    world.translations.language = "de"
    assert world.translations.show(line) == "Hallo Ende Load"
    (folder / "tables/translations.yaml").write_text("hello: {de: Tag}")
    cellengine.Reloader(cellengine.Loop(world)).reload()
    assert world.translations.show(line) == "Tag Quit Load"


@pytest.mark.parametrize(
    ("settings", "languages"),
    [("", ("en",)), ("language: es", ("es",)), ("languages: [fr, en]", ("fr", "en"))],
)
def test_a_game_with_no_rows_of_its_own_offers_the_languages_that_it_names(make_game, settings, languages):
    config = f"name: test\nplugins: [tables, ./dialogs]\ntranslations: {{{settings}}}"
    game = make_game({"game.yaml": config, "dialogs/tables/translations.csv": "key,en,es,fr\nquit,en,es,fr"})
    assert (game.new_world().translations.languages, game.assets.shown(tr("quit"))) == (
        languages,
        languages[0],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key,English\na,b", ':1: translations: column "English" is not a language'),
        ("key,en\na,{name", ':2: translations.a.en: "{" does not start an argument'),
        ("key;en\na;{n, plural, one {x}}", ':2: translations.a.en: "n" has no case "other"'),
        (
            "key;en\na;{n, plural, on {x} other {y}}",
            ':2: translations.a.en: "on" is not a plural form. Did you mean',
        ),
    ],
)
def test_a_mistake_in_the_table_keeps_the_game_from_loading(write_game, refusal, text, message):
    [problem] = refusal(write_game(FILES | {"tables/translations.csv": text}))
    assert problem.startswith(f"tables/translations.csv{message}")


def test_check_finds_missing_keys_forms_and_arguments(write_game, cli):
    files = {
        "tables/translations.csv": "key;en;pl\ncoins;{n} coins;{n, plural, one {#} other {#}}\nhi;Hi {who};Hej {kto}\nbye;Bye",
        "tables/items.schema.json": {"name": {"type": "message"}},
        "tables/items.csv": "key,name\na,byee",
        "systems/a.py": "from cellengine import tr\n\ndef greet():\n    return tr('hi')",
    }
    result = cli("check", write_game(FILES | files))
    said = " ".join((result.out + result.err).split())
    assert result.status == 1
    for each in (
        'label.yaml:1: text.value: the message "coins" needs the argument "n"',
        'items.csv:2: items.a.name: table "translations" has no row "byee". Did you mean "bye"?',
        'a.py:4: the message "hi" needs the argument "who"',
        'translations.coins.pl: "n" lacks the form "few", which pl uses for 2',
        'translations.hi.pl: it uses the argument "kto", and en does not',
        'translations.bye.pl: "bye" has no text in pl',
    ):
        assert each in said
