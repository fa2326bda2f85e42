"""What becomes of attributes when the game is edited, in a save and in a running world."""

import json

import pytest

import cellengine
from cellengine import CellEngineError

WAVES = """
class Waves(System):
    speed: float = 1
    timer: float = 0
    plan: list[dict[str, int]] = []
    def __init__(self):
        self.stride = self.speed * 2
    def update(self):
        self.timer += self.speed
        self.now = self.plan[0] if self.plan else None
"""


def reloaded(world):
    cellengine.Reloader(cellengine.Loop(world)).reload()
    return world


@pytest.fixture(params=["save", "reload"])
def carry(request):
    """Gives a function that takes a saved world over to its edited game."""
    return lambda files, world: files.resumed() if request.param == "save" else reloaded(world)


def test_only_what_was_never_changed_follows_game_yaml(folder, carry):
    files = folder(WAVES, "systems: [{system: Waves, with: {speed: 2, timer: 1, plan: [{n: 1}]}}]")
    world = files.saved_after(3)
    files.write(config="systems: [{system: Waves, with: {speed: 5, timer: 0, plan: [{n: 9}]}}]")
    waves = carry(files, world).system("Waves")
    assert (waves.speed, waves.stride, waves.timer, waves.plan, waves.now) == (5, 10, 7, [{"n": 9}], {"n": 1})


LEVEL = """
children:
- {name: player, cells: {health: {}}}
- {name: orc, cells: {health: {}}}
"""
POISON = """
class S(System):
    def start(self):
        print("started")
        self.player = self.world.find("player")
    def update(self):
        self.world.get(self.player, "health").hp -= 1
"""


def add_a_tree(files):
    files.edit("children:", "children:\n- {name: tree, cells: {health: {}}}", "prefabs/level.yaml")


def health(world):
    return [world.get(world.find(name), "health").hp for name in ("player", "orc")]


def test_an_id_from_start_outlasts_an_edit_to_the_level(folder, carry, capsys):
    files = folder(POISON, "start: level\nsystems: [S]").write(**{"prefabs/level.yaml": LEVEL})
    world = files.saved_after(1)
    add_a_tree(files)
    world = carry(files, world)
    world.step(9)
    assert health(world) == [90, 100] and capsys.readouterr().out == "started\n"


def test_so_does_one_that_an_older_save_lacks(folder):
    source = (
        POISON
        + """
class Hud(System):
    def start(self):
        player = self.world.find("player")
        self.kept = [player, {player: 2}, np.array([player, 2]), {player}]
        self.kept += [self.world.get(player, "health"), 2]
    def update(self): pass
"""
    )
    files = folder(source, "start: level\nsystems: [S]\ndraw: [Hud]").write(**{"prefabs/level.yaml": LEVEL})
    files.saved_after(1)
    document = json.loads(files.save.read_text())
    del document["systems"]
    files.save.write_text(json.dumps(document))
    files.edit("children:", "children:\n- {name: a}\n- {name: b}\n- {name: c}", "prefabs/level.yaml")
    world = files.resumed()
    world.step(9)
    assert health(world) == [90, 100]
    one, keyed, array, members, row, number = world.system("Hud").kept
    assert (one, keyed, array.tolist(), members, row.hp, number) == (2, {2: 2}, [2, 2], {2}, 90, 2)


def test_what_start_works_out_from_parameters_follows_them(folder, carry):
    source = """
        class S(System):
            speed: int = 1
            def start(self):
                self.steps, self.left = [self.speed * n for n in range(3)], self.speed
                self.luck = random.random()
            def update(self):
                self.left -= self.steps[1]
    """
    files = folder(source)
    world = files.saved_after(4)
    luck = world.system("S").luck
    files.write(config="systems: [{system: S, with: {speed: 5}}]")
    system = carry(files, world).system("S")
    assert (system.steps, system.left, system.luck) == ([0, 5, 10], -3, luck)


def test_start_sets_up_what_it_has_gained_and_its_queries_follow_the_code(folder, carry):
    source = """
        class S(System):
            def start(self):
                self.n, self.found = 0, self.world.query("health")
            def update(self):
                self.n += 1
    """
    files = folder(source)
    world = files.saved_after(4)
    files.edit('self.world.query("health")', 'self.world.query("node")\n        self.new = [3]')
    system = carry(files, world).system("S")
    assert (system.n, system.new, repr(system.found)) == (4, [3], "<Query cells=['node']: 0 entities>")


WATCH = """
class Watch(System):
    changed, resources = ["health"], ["log"]
    def start(self): self.spawn(health={})
    def update_all(self, health): self.log.lines.append([len(health), self.random() < 2])
"""


@pytest.mark.parametrize("declared", [True, False])
def test_a_renamed_system_keeps_what_it_saw_and_held(folder, carry, declared, recwarn):
    files = folder(WATCH + WAVES, "systems: [Watch, Waves]")
    world = files.saved_after(2)
    for old, new in (("Watch", "Notice"), ("Waves", "Tides")):
        files.edit(f"class {old}(System):", f"class {new}(System):" + f"\n    was = '{old}'" * declared)
        files.edit(old, new, "game.yaml")
    world = carry(files, world)
    world.step()
    assert [count for count, _ in world.resource("log").lines] == [1, 0, 0] and world.system(
        "Tides"
    ).timer == 3
    assert len(recwarn) == (0 if declared else 2)


def test_was_keeps_a_system_s_random_numbers(folder):
    files = folder("class S(System):\n    def update(self): self.n = self.random()")
    before = files.saved_after(1).system("S").n
    files.write(
        "class T(System):\n    was = 'S'\n    def update(self): self.n = self.random()", "systems: [T]"
    )
    assert files.saved_after(1).system("T").n == before


def test_a_rename_that_could_be_either_of_two_is_refused(folder):
    files = folder(WATCH, "systems: [Watch]")
    files.saved_after(2)
    files.write(WATCH.replace("Watch", "A") + WATCH.replace("Watch", "B"), "systems: [A, B]")
    with pytest.raises(CellEngineError, match=r'Watch: .*A or B.*was = "Watch"'):
        files.resumed()
    files.write(config="systems: [A, B]\ndropped: [Watch]")
    assert files.resumed().tick == 2


def test_a_loss_is_refused_until_it_is_dropped(folder):
    files = folder(WAVES, "systems: [Waves]")
    files.saved_after(2)
    files.edit("timer", "clock")
    with pytest.raises(CellEngineError, match=r'Waves\.timer: .*add "Waves\.timer" to dropped'):
        files.resumed()
    files.write(config="systems: [Waves]\ndropped: [Waves.timer]")
    assert not hasattr(files.resumed().system("Waves"), "timer")
    files.write(config="systems: []")
    with pytest.raises(CellEngineError, match=r'Waves: .*no longer has it.*add "Waves" to dropped'):
        files.resumed()
    files.write(config="systems: []\ndropped: [Waves]")
    assert files.resumed().tick == 2


def test_a_system_that_is_commented_out_and_back_keeps_its_attributes(folder):
    files = folder(WAVES, "systems: [Waves]")
    world = files.saved_after(2)
    for config in ("systems: []", "systems: [Movement]", "systems: [Waves]"):
        files.write(config=config)
        reloaded(world).step()
    assert world.system("Waves").timer == 3


def test_a_step_converts_attributes(folder):
    source = """
        @dataclass
        class Wave:
            size: int
        class S(System):
            def start(self): self.seconds, self.wave, self.state = 1.5, Wave(2), self.update
            def update(self): pass
    """
    files = folder(source)
    files.saved_after(1)
    files.edit("self.seconds", "self.ticks")
    files.edit("size: int", "orcs: int\n    elves: list = field(default_factory=list)")
    step = """
        def migrate(save):
            kept = save.system("S")
            kept["ticks"] = round(kept.pop("seconds") * 60)
            kept["wave"].orcs = vars(kept["wave"]).pop("size") * 10
    """
    files.write(config="version: 2\nsystems: [S]", **{"migrations/2.py": step})
    system = files.resumed().system("S")
    assert (system.ticks, repr(system.wave), system.state) == (90, "Wave(orcs=20, elves=[])", system.update)


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ({"$array": ["<f8", [10**12], "AAAA"]}, "damaged"),
        ({"$array": ["|O", [1], "AAAAAAAAAAA="]}, "damaged"),
        ({"$ref": "nothing"}, "damaged"),
        ({"$eval": "1"}, "damaged"),
        ({"$object": ["subprocess:Popen", {}]}, "no longer has that class"),
        ({"$global": "rules:np"}, "no longer has"),
        ({"$method": [{"$world": ""}, "save"]}, "no longer has"),
        ({"$member": ["rules:enum.Enum", "X"]}, "no longer has"),
    ],
)
def test_a_damaged_value_is_refused_by_name(folder, tree, cause):
    files = folder(WAVES, "systems: [Waves]")
    files.saved_after(1)
    document = json.loads(files.save.read_text())
    document["systems"]["Waves"]["attributes"]["timer"] = tree
    files.save.write_text(json.dumps(document))
    with pytest.raises(CellEngineError, match=rf"a\.json: Waves\.timer: .*{cause}"):
        files.resumed()


def test_a_game_cut_down_for_a_test_opens_the_whole_game_s_saves(folder):
    files = folder(WAVES + WATCH, "systems: [Waves, Watch]")
    files.saved_after(2)
    assert files.load().only("Watch").load_world(files.save).tick == 2
