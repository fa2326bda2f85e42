"""Setting a distant crowd aside changes nothing but the time taken."""

import numpy as np
import pytest

from cellengine.addons.collision import contacts, crowd


@pytest.mark.parametrize("seed", range(4))
def test_collisions_are_the_same_without_the_crowd(physics, monkeypatch, seed):
    def run(smallest):
        monkeypatch.setattr(crowd, "SMALLEST", smallest)
        world, random, heard = physics.new_world(), np.random.default_rng(seed), []
        carrier = world.spawn(transform={"x": 9, "rotation": 1, "scale_x": 0.1})
        narrowed.clear()
        for name in ("contact_enter", "contact_exit"):
            world.subscribe(name, heard.extend)
        for count, spread, layer, mask in (3, 8, 1, 7), (900, 90, 2, 1), (60, 90, 4, 5):
            x, y, speed_x, speed_y = random.uniform(-1, 1, (4, count))
            collider = {"layer": layer, "mask": mask, "swept": random.random(count) < 0.5}
            collider |= {name: random.uniform(0, 5, count) for name in ("radius", "width", "height")}
            collider["shape"] = random.choice(["circle", "box"], count).tolist()
            collider["response"] = random.choice(
                ["trigger", "push", "bounce"], count, p=[0.9, 0.05, 0.05]
            ).tolist()
            ids = world.spawn_many(
                None,
                count,
                transform={"x": x * spread, "y": y * spread},
                velocity={"x": speed_x * 120, "y": speed_y * 120},
                collider=collider,
            )
            for child in ids[1::9] if seed % 2 else ():
                world.set_parent(child, carrier)
                world.get(child, "collider").swept &= layer == 2
                world.get(child, "collider").response = "fixed"
            world.despawn(ids[5::7])
        world.step(5)
        return heard, world.hash()

    def noting(store, scratch, slots=None, *rest):
        if slots is not None:
            narrowed.append(slots)
        return colliders(store, scratch, slots, *rest)

    narrowed, colliders = [], contacts.Colliders
    monkeypatch.setattr(contacts, "Colliders", noting)
    whole = run(10**9)
    assert len(whole[0]) > 20 and not narrowed
    assert run(1) == whole and narrowed


@pytest.mark.parametrize(("layer", "whole"), [(1, True), (4, False)])
def test_a_fast_solid_brings_back_only_a_crowd_that_it_can_meet(physics, monkeypatch, layer, whole):
    monkeypatch.setattr(crowd, "SMALLEST", 1)
    world, heard, narrowed, colliders = physics.new_world(), [], [], contacts.Colliders
    monkeypatch.setattr(contacts, "Colliders", lambda *given: narrowed.append(given[2:]) or colliders(*given))
    world.subscribe("contact_enter", heard.extend)
    world.spawn_many(
        None, 99, transform={"x": np.arange(99) * 10}, collider={"radius": 1, "layer": 2, "mask": 1}
    )
    solid = {"radius": 1, "layer": layer, "mask": 2, "response": "push"}
    world.spawn(transform={"x": -5}, velocity={"x": 1000}, collider=solid)
    world.step()
    assert (len(heard), () in narrowed) == (10 * whole, whole)
