"""A system can tell which entities it has already despawned."""

import pytest

FILES = {
    "game.yaml": "name: t\nsystems: [Eat, Mourn]",
    "cells/wolf.json": {"prey": {"type": "entity"}, "meals": 0, "notes": {"type": "json", "default": []}},
    "cells/sheep.json": {},
    "systems/eat.py": """
        from cellengine import System

        class Eat(System):
            cells = ["wolf"]

            def update(self, wolf):
                if wolf.meals < 0:
                    wolf.notes.append(self.world.despawning([wolf.prey, self.eid]).tolist())
                if not self.despawning(wolf.prey):
                    self.despawn(wolf.prey)
                    wolf.meals += 1

        class Mourn(System):
            cells = ["sheep"]
            exits = ()

            def on_exit(self):
                self.exits += (self.despawning(),)
    """,
}


@pytest.mark.parametrize("jit", "01")
def test_two_wolves_do_not_eat_one_sheep(make_game, monkeypatch, jit):
    monkeypatch.setenv("CELLENGINE_JIT", jit)
    world = make_game(FILES).new_world()
    ewe, ram, shorn = world.spawn_many(None, 3, sheep={}).tolist()
    lamb = world.spawn(sheep={}, node={"parent": ewe})
    wolves = world.spawn_many(
        None, 6, wolf={"prey": [ewe, ewe, lamb, lamb, ram, ram], "meals": [0, 0, 0, -5, -5, 0]}
    )
    world.remove(shorn, "sheep")
    world.step()
    assert world.gather(wolves, "wolf", "meals").tolist() == [1, 0, 0, -5, -4, 0]
    assert [world.get(each, "wolf").notes for each in wolves[3:5]] == [[[True, False]], [[False, False]]]
    assert world.system("Mourn").exits == (False, True, True, True)
    assert not world.despawning(ewe) and not world.despawning(world.spawn())
