"""The page, driven in Chromium as a user would."""

import math
import re
import subprocess
import sys

import numpy as np
from playwright.sync_api import expect

import cellengine

HOSTILE = '<img src=x onerror="document.title=1"></div><script>document.title=1</script>'


def line(page, name):
    return page.get_by_role("treeitem").filter(has=page.get_by_text(name, exact=True))


def box(page, path):
    return page.get_by_label(path, exact=True)


def enter(page, path, text):
    """Returns once the engine has taken the text."""
    box(page, path).fill(text)
    box(page, path).press("Enter")
    expect(box(page, path)).not_to_be_focused()


def select(page, name):
    line(page, name).click()
    expect(page.locator("#entity-name")).to_have_text(name)


def test_select_edit_scrub_and_switch_scene_in_a_real_run(page, write_game, yard_files, tmp_path):
    folder, save = write_game(yard_files), tmp_path / "end.json"
    flags = ["--headless", "--inspect", "--watch", "--save", str(save)]
    with subprocess.Popen(
        [sys.executable, "-m", "cellengine", "run", str(folder), *flags], stdout=subprocess.PIPE, text=True
    ) as game:
        try:
            page.goto(next(each for each in game.stdout if each.startswith("Inspector: ")).split()[1])
            select(page, "cart")
            expect(page.locator("#matches .chip")).to_have_text(["Push", "Pull"])
            expect(box(page, "transform.y")).to_have_value("100")
            expect(box(page, "world y")).to_have_text("120")

            # The field changes in every tick, and what is being typed does not.
            box(page, "transform.x").fill("12.")
            expect(box(page, "world x")).not_to_have_text(box(page, "world x").inner_text())
            expect(box(page, "transform.x")).to_be_focused()
            assert box(page, "transform.x").input_value() == "12."
            page.keyboard.press("Escape")

            page.keyboard.press("Space")
            expect(page.locator("#state")).to_have_text("Paused")
            tick = int(page.locator("#tick").inner_text())
            enter(page, "transform.x", "-500")
            for _ in range(5):
                page.keyboard.press(".")
            expect(box(page, "transform.x")).to_have_value("-495")
            page.locator("#scrub").fill(str(tick + 2))
            expect(page.locator("#state")).to_have_text("Paused, 3 back")
            expect(box(page, "transform.x")).to_have_value("-498")

            page.get_by_role("button", name="x", exact=True).click()
            expect(page.locator(".write")).to_have_text(["Push-499 → -496", "Pull-496 → -498"])
            page.keyboard.press("s")
            expect(page.locator("#state")).to_have_text("Next: Pull")
            expect(box(page, "transform.x")).to_have_value("-495")
            page.keyboard.press(",")
            expect(box(page, "transform.x")).to_have_value("-498")
            page.keyboard.press("Space")
            expect(page.locator("#state")).to_have_text("Running")

            (folder / "cells/pushed.json").write_text("{oops")
            expect(page.locator("#notice")).to_contain_text("pushed.json")
            (folder / "cells/pushed.json").write_text('{"grip": 4}')
            expect(box(page, "pushed.grip")).to_have_value("4")
            expect(page.locator("#notice")).to_be_hidden()

            page.select_option("#scene", label="cellar")
            expect(line(page, "cart")).to_have_count(0)
            expect(page.locator("#nobody")).to_be_visible()
            select(page, "rat")
            enter(page, "transform.x", "77")
        finally:
            game.terminate()
    expect(page.locator("#notice")).to_contain_text("The game has ended.")
    world = cellengine.load(folder).load_world(save)
    assert world.find("cart") is None and world.get(world.find("rat"), "transform").x == 77


def test_every_type_is_edited_and_checked(page, start):
    run = start()
    world, crate = run.world, run.world.find("crate")
    page.goto(run.url)
    select(page, "crate")
    expect(box(page, "kit.seed")).to_have_value("18446744073709551615")
    expect(box(page, "kit.mass")).to_have_value("0.1")

    box(page, "kit.hp").fill("101")
    page.keyboard.press("Enter")
    expect(page.locator(".problem:visible")).to_contain_text("101 is out of range")
    page.keyboard.press("Escape")
    expect(box(page, "kit.hp")).to_have_value("5")
    expect(page.locator(".problem:visible")).to_have_count(0)

    box(page, "kit.seed").press("ArrowDown")
    box(page, "kit.angry").click()
    box(page, "kit.mood").select_option("wild")
    texts = {
        "debt": "-9223372036854775807",
        "mass": "NaN",
        "label": "two\nlines",
        "tint": "#01020304",
        "target": "1",
        "slots[2]": "-7",
        "bag": '{"gold": 9007199254740993}',
    }
    for field, text in texts.items():
        enter(page, f"kit.{field}", text)
    kit = world.get(crate, "kit")
    assert (kit.hp, kit.seed, kit.debt, kit.angry, kit.mood) == (5, 2**64 - 2, 1 - 2**63, True, "wild")
    assert (kit.label, tuple(kit.tint), kit.target) == ("two\nlines", (1, 2, 3, 4), 1)
    assert math.isnan(kit.mass) and kit.bag == {"gold": 2**53 + 1}
    assert np.array_equal(kit.slots, [[0, 0], [-7, 0]])

    page.select_option("#add-cell", label="velocity")
    expect(box(page, "velocity.x")).to_be_visible()
    page.get_by_title("Remove kit").click()
    expect(box(page, "kit.hp")).to_have_count(0)
    assert world.has(crate, "velocity") and not world.has(crate, "kit")
    page.select_option("#spawn", label="spark")
    expect(page.locator("#entity-name")).to_have_text("spark")
    page.get_by_role("tab", name="Pools").click()
    expect(page.locator("#pools td")).to_have_text(["spark", "", "1", "7", "1", "1", "0", "0"])
    page.keyboard.press("Delete")
    expect(line(page, "spark")).to_have_count(0)

    page.get_by_role("tab", name="Resources").click()
    enter(page, "score.points", "42")
    assert world.resource("score").points == 42
    box(page, "score.explode").click()
    page.locator("#step").click()
    expect(page.locator("#notice")).to_contain_text("the rope snapped")
    expect(page.locator("#state")).to_have_text("Paused")
    page.keyboard.press("Control+z")
    expect(box(page, "score.explode")).not_to_be_checked()
    page.keyboard.press("Space")
    expect(page.locator("#notice")).to_be_hidden()


def test_looking_shows_text_as_text_and_changes_nothing(page, start, yard):
    world = yard.new_world()
    crate = world.find("crate")
    world.get(crate, "node").name = world.get(crate, "kit").label = HOSTILE
    world.spawn_many(None, 100_000, transform={"x": 5000}, velocity={})
    last = world.spawn(node={"name": "last of all"})
    run, before = start(world), world.hash()
    page.goto(run.url)
    expect(page.locator("#zoom")).to_have_text(re.compile("%"))

    stage = page.locator("#stage").bounding_box()
    scale = min(stage["width"] / 400, stage["height"] / 300)
    x, y = stage["x"] + stage["width"] / 2, stage["y"] + stage["height"] / 2 + 20 * scale
    page.mouse.click(x + 100 * scale, y)
    expect(page.locator("#entity-name")).to_have_text(HOSTILE)
    expect(line(page, HOSTILE)).to_have_attribute("aria-selected", "true")
    expect(box(page, "kit.label")).to_have_value(HOSTILE)
    assert page.title() == "yard · inspector" and page.locator("main img, main script").count() == 0

    # After a pan, the marker is in the middle. It shows nothing, and is found by its position.
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 100 * scale, y, steps=2)
    page.mouse.up()
    page.mouse.click(x, y)
    expect(page.locator("#entity-name")).to_have_text("marker")
    for key in "12345+f":
        page.keyboard.press(key)
    expect(page.locator("#zoom")).to_have_text(f"{scale * 150:.0f}%")

    page.locator("#tree").evaluate("tree => tree.scrollTop = tree.scrollHeight")
    expect(line(page, "last of all")).to_be_in_viewport()
    assert page.get_by_role("treeitem").count() < 100
    expect(page.locator(f"#line-{last - 1}")).to_have_text(f"#{last - 1}velocity")
    page.locator("#search").fill("OF AL")
    expect(page.get_by_role("treeitem")).to_have_text([f"last of all#{last}"])
    page.locator("#search").fill("")
    page.select_option("#filter", "pushed")
    expect(page.locator("#count")).to_have_text("1 of 100,005 entities")
    page.get_by_role("tab", name="Memory").click()
    expect(page.locator("#memory")).to_contain_text("transform")
    expect(page.locator("#picture-note")).to_be_hidden()
    page.set_viewport_size({"width": 760, "height": 600})
    spills = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.outerHTML)"
    assert page.locator("html, #bar, [role=tablist], [role=tab]").evaluate_all(spills) == []
    run.end()
    assert world.hash() == before


def test_keys_and_clicks_do_only_what_was_meant(page, start):
    run = start()
    world, crate = run.world, run.world.find("crate")
    page.goto(run.url)
    select(page, "crate")
    box(page, "kit.angry").click()
    expect(page.locator("#unsaved")).to_have_text("1")
    for state in ("Running", "Paused"):
        page.keyboard.press("Space")
        expect(page.locator("#state")).to_have_text(state)
    for menu, key in (("#scene", "c"), ("#spawn", "a"), ("#add-cell", "v"), ("[aria-label='kit.mood']", "w")):
        page.locator(menu).focus()
        page.keyboard.press(key)
        page.keyboard.press("End")
    enter(page, "kit.tint", "255, 0, 0")
    kit = world.get(crate, "kit")
    assert (kit.angry, kit.mood, kit.tint, len(world)) == (True, "calm", "#f00", 4)
    assert not world.has(crate, "velocity")

    # The next cell's cross comes to lie under the pointer.
    page.get_by_title("Remove kit").hover()
    page.mouse.down()
    page.mouse.up()
    expect(box(page, "kit.hp")).to_have_count(0)
    page.get_by_title("Remove node").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    box(page, "transform.x").fill("far")
    select(page, "marker")
    expect(page.locator("#toast")).to_contain_text('"far" is not a number')
    assert world.cells_of(crate) == ("node", "sprite", "transform")


def test_the_figures_follow_time_and_the_tree_shows_prefabs(page, start):
    run = start()
    run.world.get(run.world.spawn("spark"), "node").name = ""
    run.world.spawn(velocity={})
    page.goto(run.url)
    expect(line(page, "spark")).to_be_visible()
    for words in ("spa", "veloc"):
        page.locator("#search").fill(words)
        expect(page.get_by_role("treeitem")).to_have_text([re.compile(words)])

    page.get_by_role("tab", name="Events").click()
    for key, ticks in (("....", "4321"), (",,,", "1"), (".", "21"), (".", "321")):
        for each in key:
            tick = page.locator("#tick").inner_text()
            page.keyboard.press(each)
            expect(page.locator("#tick")).not_to_have_text(tick)
        expect(page.locator("#events td:first-child")).to_have_text([*ticks])

    page.get_by_role("tab", name="Systems").click()
    names = page.locator("#system-table td:first-child")
    for order in (
        ["Pull", "Push", "Render draw"],
        ["Render draw", "Push", "Pull"],
        ["Push", "Pull", "Render draw"],
    ):
        page.get_by_role("button", name=re.compile("^System")).click()
        expect(names).to_have_text(order)


def test_drag_undo_apply_and_save(page, start, make_game, yard_files, wait_for):
    game = make_game(yard_files)
    run = start(game.new_world())
    page.goto(run.url)
    select(page, "crate")
    stage = page.locator("#stage").bounding_box()
    scale = min(stage["width"] / 400, stage["height"] / 300)
    x, y = stage["x"] + stage["width"] / 2 + 100 * scale, stage["y"] + stage["height"] / 2 + 20 * scale
    wait_for(lambda: page.mouse.move(x, y) or page.locator("#stage.movable").count())
    page.keyboard.down("Shift")
    page.mouse.down()
    page.mouse.move(x - 30 * scale, y + 10 * scale, steps=4)
    page.mouse.up()
    page.keyboard.up("Shift")
    expect(page.locator("#unsaved")).to_have_text("2")
    for keys, place in (("Control+z", "100"), ("Control+Shift+z", "70")):
        page.keyboard.press(keys)
        expect(box(page, "transform.x")).to_have_value(place)

    page.select_option("#save", label="Apply tuned values…")
    expect(page.locator("#write .added")).to_contain_text("transform: {x: 70, y: 10}")
    page.get_by_role("button", name="Apply", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("Wrote prefabs/yard.yaml")
    expect(page.locator("#unsaved")).to_be_hidden()
    page.keyboard.press("Control+s")
    page.keyboard.type("so far")
    expect(page.locator("#write-preview")).to_contain_text("cannot name")
    page.keyboard.press("Escape")
    page.keyboard.press("Control+s")
    expect(page.locator("#write-preview")).to_contain_text("saves/inspector.json")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Wrote saves/inspector.json")
    saved, fresh = (
        game.load_world(game.folder / "saves/inspector.json"),
        cellengine.load(game.folder).new_world(),
    )
    assert saved.hash() == fresh.hash() == run.world.hash()


def test_the_state_of_systems_is_shown_edited_and_undone(page, start, make_game):
    system = """
        import numpy as np
        from cellengine import System

        class Waves(System):
            cells = ["velocity"]
            pace: float = 2.0

            def start(self):
                self.timer, self.left, self.heat = 0.5, [], np.zeros(3)

            def update_all(self, velocity):
                self.timer += 1
                self.heat += 1

            def on_exit(self, velocity):
                self.left.append(self.tick)
    """
    world = make_game({"game.yaml": "{name: a, systems: [Waves]}", "systems/waves.py": system}).new_world()
    world.spawn(velocity={}, node={"name": "ship"})
    world.step()
    page.goto(start(world).url)
    select(page, "ship")
    page.keyboard.press("Delete")
    page.get_by_role("tab", name="Resources").click()
    expect(box(page, "Waves.left")).to_have_value("[1]")
    expect(page.locator("#attributes .label")).to_have_text(["pace", "timer", "left", "heat"])
    expect(box(page, "Waves.heat")).not_to_be_editable()
    box(page, "Waves.timer").fill("'soon'")
    page.keyboard.press("Enter")
    expect(page.locator(".problem:visible")).to_contain_text("not a number")
    enter(page, "Waves.timer", "7")
    page.keyboard.press(".")
    expect(box(page, "Waves.timer")).to_have_value("8.0")
    assert cellengine.inspect(world)["systems"]["Waves"].items() >= {"timer": 8.0, "left": [1]}.items()
    page.keyboard.press("Control+z")
    expect(box(page, "Waves.timer")).to_have_value("1.5")
    page.keyboard.press("Control+z")
    expect(page.locator("#entity-name")).to_be_visible()
    assert (world.system("Waves").left, world.system("Waves").heat.tolist()) == ([], [2, 2, 2])
