"""Plays with a player's own keys and clicks, though it knows the map: python examples/roguelike/pilot.py."""

from pathlib import Path

import cellengine

WAYS = {(0, -1): "up", (1, 0): "right", (0, 1): "down", (-1, 0): "left"}
PARTS = "weapon", "armor", "charm"


def worth(item):
    return item.attack + 2 * item.defense if item else 0


def dress(world, ui):
    """Drags whatever is better than what the hero wears onto them."""
    pack = world.resource("pack")
    for index, item in enumerate(pack.bag):
        if item and item.kind in PARTS and worth(item) > worth(pack.worn[part := PARTS.index(item.kind)]):
            ui.press("open_bag")
            ui.drag(f"bag/{index}", f"worn/{part}")
            ui.press("close")
            world.step()


def goals(world):
    """The monsters that are awake, or else what is worth picking up, or else the stairs or the king."""
    monsters, pickups = world.query("place", "monster"), world.query("place", "pickup")
    wanted = world.tables.items.gather(pickups.pickup.item, "kind") != "gold"
    if (awake := monsters.monster.awake).any():
        return monsters.place.x[awake], monsters.place.y[awake]
    if wanted.any() and "" in world.resource("pack").bag:
        return pickups.place.x[wanted], pickups.place.y[wanted]
    return (
        world.grid.find(">") if world.resource("quest").floor.below else (monsters.place.x, monsters.place.y)
    )


def take_turn(world, device):
    ui, hero, bag = cellengine.Interface(world), world.find("hero"), world.resource("pack").bag
    fighter, place = world.get(hero, "fighter"), world.get(hero, "place")
    dress(world, ui)
    way = tuple(map(round, world.grid.flow(*goals(world), diagonal=False).direction(place.x, place.y)))
    if fighter.hp < fighter.max_hp * 0.4 and ("potion" in bag or "elixir" in bag):
        ui.press("drink")
    elif way not in WAYS:
        ui.press("rest")
    elif device == "mouse":
        ui.click(*world.to_screen(place.x + way[0], place.y + way[1]))
    else:
        ui.key(("pad_dpad_" if device == "gamepad" else "") + WAYS[way])
    world.step(5)


def play(world, turns=2000, device="keyboard"):
    """Returns the game's state afterwards. It walks with `device`: "keyboard", "mouse" or "gamepad"."""
    state = world.resource("game_state")
    if state.current == "naming":
        cellengine.Interface(world).type("name", "Ada", enter=True)
        world.step()
    for _ in range(turns):
        if state.current != "playing":
            break
        take_turn(world, device)
    return state.current


if __name__ == "__main__":
    world = cellengine.load(Path(__file__).parent).new_world()
    print(play(world), "after", world.resource("quest").turns, "turns")
