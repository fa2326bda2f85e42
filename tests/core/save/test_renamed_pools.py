import pytest

import cellengine
from cellengine import CellEngineError, PoolStats

BULLET = "pool: {limit: 3, when_full: recycle}\ncells: {transform: , text: {value: pew}, velocity: }"
ENEMY = "pool: {limit: 2}\ncells: {transform: }\n"
FULL = PoolStats(limit=3, live=3, peak=3, spawned=4, refused=0, recycled=1)
UNUSED = PoolStats(limit=2, live=0, peak=0, spawned=0, refused=0, recycled=0)


@pytest.fixture
def game_of(make_game):
    def make(config="", **prefabs):
        files = {f"prefabs/{name}.yaml": text for name, text in prefabs.items()}
        return make_game({"game.yaml": f"name: t\n{config}", **files})

    return make


@pytest.fixture
def old(game_of):
    world = game_of(bullet=BULLET, enemy=ENEMY).new_world()
    for _ in range(4):
        world.spawn("bullet")
    world.spawn(particle_emitter={"prefab": "bullet"})
    return world


@pytest.fixture
def save(old, tmp_path):
    old.save(tmp_path / "a.json")
    return tmp_path / "a.json"


@pytest.mark.parametrize(
    "prefabs",
    [
        {"shot": BULLET},
        {"shot": BULLET, "spark": BULLET.replace("pew", "zap")},
        {"shot": "was: bullet\npool: {limit: 3, when_full: recycle}", "spark": BULLET},
        {"shot": "was: [ammo, bullet]\n" + BULLET},
        {"shot": BULLET, "bullet": "prefab: shot"},
    ],
)
def test_members_ages_and_totals_follow_a_renamed_prefab(game_of, old, save, prefabs):
    world = game_of(enemy=ENEMY, **prefabs).load_world(save)
    assert (world.pool("shot"), world.pool("enemy")) == (FULL, UNUSED)
    members = old.query("pool_member")
    by_age = members.pool_member.eid[members.pool_member.order.argsort()]
    (emitter,) = world.query("particle_emitter").particle_emitter.eid
    world.spawn(world.get(emitter, "particle_emitter").prefab)
    assert world.alive(by_age).tolist() == [False, True, True]
    assert world.pool("shot").spawned == 5


@pytest.mark.parametrize(
    ("prefabs", "rivals"),
    [({"shot": BULLET, "spark": BULLET}, '"shot" or "spark"'), ({"enemy": ENEMY}, 'and "enemy" may')],
)
def test_a_doubt_is_refused_until_the_game_settles_it(game_of, save, prefabs, rivals):
    with pytest.raises(CellEngineError, match=f"(?s){rivals}.*was: bullet.*pool_member.pool.bullet"):
        game_of(**prefabs).load_world(save)
    world = game_of("dropped: [pool_member.pool.bullet]", **prefabs).load_world(save)
    assert len(world) == 4 and not any(world.pool(name).live for name in prefabs)


def test_a_pool_of_something_else_is_not_joined(game_of, save):
    world = game_of(wind="pool: {limit: 2}\ncells: {collider: }").load_world(save)
    assert (len(world), world.pool("wind")) == (4, UNUSED)


def test_two_pools_that_become_one_add_up(game_of, old, save):
    old.spawn_many("enemy", 3)
    old.save(save)
    world = game_of(thing="was: [bullet, enemy]\npool: {limit: 9}").load_world(save)
    stats = world.pool("thing")
    assert (stats.live, stats.peak, stats.spawned, stats.refused, stats.recycled) == (5, 5, 6, 1, 1)


def test_an_import_is_held_to_the_renamed_limit(game_of, old):
    world = game_of(shot=BULLET.replace("3", "2")).new_world()
    world.import_(old.export(old.query("pool_member").pool_member.eid))
    assert len(world) == world.pool("shot").live == 2


def test_a_hot_reload_keeps_the_pool(old):
    reloader = cellengine.Reloader(cellengine.Loop(old))
    (old.game.folder / "prefabs/bullet.yaml").rename(old.game.folder / "prefabs/shot.yaml")
    reloader.reload()
    assert old.pool("shot") == FULL


@pytest.mark.parametrize(
    ("prefabs", "message"),
    [
        ({"a": "was: b", "b": "{}"}, 'a.yaml:1: was: "b" already means the prefab "b"'),
        ({"a": "was: c", "b": "was: c"}, '"c" already means the prefab "a"'),
        ({"a": "children: [{was: c}]"}, "only the root"),
    ],
)
def test_a_former_name_means_one_prefab(game_of, prefabs, message):
    with pytest.raises(CellEngineError, match=message):
        game_of(**prefabs)
