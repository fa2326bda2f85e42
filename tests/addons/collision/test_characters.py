"""The character mover. Scenes are described in pixels, and built at any scale."""

import math
from itertools import pairwise
from textwrap import dedent

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cellengine

BODIES = {
    "box": {"shape": "box", "width": 10, "height": 16},
    "circle": {"radius": 8},
    "capsule": {"shape": "capsule", "radius": 5, "height": 16},
}
LENGTHS = {"x", "y", "width", "height", "radius", "step_height", "gravity_y", "tile_size"}
bodies = pytest.mark.parametrize("body", BODIES)
scales = st.sampled_from([1, 1 / 16, 1 / 1000, 40])
quickly = settings(
    max_examples=10,
    derandomize=True,
    deadline=None,
)


@pytest.fixture(scope="module")
def game(make_game):
    return make_game({"game.yaml": "name: test\nsystems: [Forces, Movement, Collide]"})


class Stage:
    """A world with one character, whose feet start at (x, y)."""

    def __init__(self, game, body="box", x=0, y=0, scale=1, **settings):
        self.world, self.scale = game.new_world(), scale
        self.hero = self.spawn(
            transform={"x": x, "y": y - 8},
            velocity={},
            rigid_body={"gravity_y": 900},
            collider=BODIES[body],
            character_mover=settings,
        )
        self.mover, self.velocity = (
            self.world.get(self.hero, cell) for cell in ("character_mover", "velocity")
        )

    def spawn(self, **cells):
        def scaled(fields):
            return {name: value * self.scale if name in LENGTHS else value for name, value in fields.items()}

        return self.world.spawn(**{name: scaled(fields) for name, fields in cells.items()})

    def box(self, left, top, width, height, response="fixed", one_way=False, **cells):
        collider = {
            "shape": "box",
            "width": width,
            "height": height,
            "response": response,
            "one_way": one_way,
        }
        return self.spawn(
            transform={"x": left + width / 2, "y": top + height / 2}, collider=collider, **cells
        )

    def crate(self, left, top):
        return self.box(left, top, 20, 20, "push", velocity={}, rigid_body={"gravity_y": 900})

    def ground(self, *skyline, one_way=False):
        """A polygon under each two points."""
        for (left, a), (right, b) in pairwise(skyline):
            corners = (left, a), (right, b), (right, max(a, b) + 40), (left, max(a, b) + 40)
            points = [[x * self.scale, y * self.scale] for x, y in corners]
            collider = {"shape": "polygon", "points": points, "response": "fixed", "one_way": one_way}
            self.spawn(transform={}, collider=collider)

    def tiles(self, rows):
        grid = {"rows": "\n".join(rows.split()), "tile_size": 16, "one_way": "=", "open_edges": "all"}
        self.spawn(tile_grid=grid)

    def walk(self, ticks, speed=0):
        """Returns whether it was on a floor after every tick."""
        grounded = True
        for _ in range(ticks):
            self.velocity.x = speed * self.scale
            self.world.step()
            grounded &= self.mover.on_floor
        return grounded

    @property
    def feet(self):
        x, y, _ = self.world.world_position(self.hero)
        return x / self.scale, y / self.scale + 8


def near(*values):
    return pytest.approx(values if len(values) > 1 else values[0], abs=0.05)


@bodies
def test_it_knows_its_floor_wall_and_ceiling(game, body):
    stage = Stage(game, body, y=-8)
    mover = stage.mover
    floor, wall, ceiling = stage.box(-50, 0, 100, 9), stage.box(30, -40, 9, 40), stage.box(-50, -49, 100, 9)
    stage.walk(7)
    assert (mover.on_floor, mover.air_time) == (False, pytest.approx(7 / 60))
    stage.walk(1)
    assert (mover.floor, mover.floor_normal_y, mover.landing_speed, mover.air_time) == (
        floor,
        -1,
        near(120),
        0,
    )
    assert stage.walk(20, 120) and (mover.landing_speed, stage.velocity.x, stage.velocity.y) == (0, 0, 0)
    assert (mover.on_wall, mover.wall, mover.wall_normal_x, mover.on_ceiling) == (True, wall, -1, False)
    mover.jump = 600
    stage.walk(3)
    assert (mover.ceiling, mover.ceiling_normal_y, stage.velocity.y, stage.feet[1]) == (
        ceiling,
        1,
        0,
        near(-24),
    )
    assert not (mover.on_floor or mover.on_wall or mover.floor or mover.crushed)


@quickly
@given(
    st.sampled_from(list(BODIES)),
    scales,
    st.lists(st.tuples(st.integers(20, 60), st.integers(-50, 50)), min_size=2, max_size=5),
    st.sampled_from([150, 400, 1500]),
    st.booleans(),
)
@example("box", 1, [(20, -50), (20, 50), (20, -50), (20, 50)], 1500, False)
def test_it_keeps_to_any_hills_at_its_own_speed_and_stands_still_on_them(
    game, body, scale, hills, speed, one_way
):
    stage, skyline = Stage(game, body, x=-20, scale=scale), [(-60, 0), (0, 0)]
    for width, degrees in [*hills, (80, 0)]:
        skyline.append((skyline[-1][0] + width, skyline[-1][1] + width * math.tan(math.radians(degrees))))
    stage.ground(*skyline, one_way=one_way)
    ticks = int((skyline[-2][0] + 60) / speed * 30)
    assert stage.walk(1) and stage.walk(ticks, speed)
    halfway = stage.feet
    assert stage.walk(10) and stage.feet == pytest.approx(halfway, abs=1e-4)
    assert stage.walk(ticks, speed) and stage.feet[0] == near(-20 + ticks * speed / 30)
    assert stage.walk(2 * ticks, -speed) and stage.feet == near(-20, 0)


@bodies
def test_bumps_that_are_shorter_than_its_stride_are_no_ledges(game, body):
    stage = Stage(game, body, x=-10)
    stage.ground(
        (-60, 0), (0, 0), (3, 3), (28, 3), (31, 0), (34, 3), (37, 0), (45, 8), (48, 8), (51, 11), (150, 11)
    )
    for speed in [150] * 28 + [-700] * 6:
        assert stage.walk(1, speed) and not stage.mover.ledge_ahead


@bodies
def test_a_steep_slope_is_a_wall(game, body):
    stage = Stage(game, body, max_slope_degrees=40)
    stage.ground((-40, 0), (20, 0), (220, -200))
    assert stage.walk(20, 200) and stage.mover.on_wall and stage.feet[1] == near(0)
    stage.mover.jump, heights = 200, []
    for _ in range(50):
        stage.walk(1, 200)
        heights.append(-stage.feet[1])
    assert 20 < max(heights) < 25 and heights[-1] == near(0) and stage.mover.on_floor


@bodies
def test_it_can_jump_out_from_between_two_steep_slopes(game, body):
    stage = Stage(game, body, x=3, y=-40)
    stage.ground((-40, -100), (0, 0), (40, -100))
    stage.walk(30)
    assert stage.walk(5) and stage.velocity.y == 0
    stage.mover.jump = 200
    assert not stage.walk(1) and stage.mover.jumped


@quickly
@given(st.sampled_from(list(BODIES)), scales, st.integers(1, 7), st.sampled_from([40, 120, 900]))
def test_it_takes_steps_up_to_its_height_and_no_higher(game, body, scale, rise, speed):
    stage = Stage(game, body, x=-10, scale=scale, step_height=rise)
    for step in range(4):
        stage.box(12 * step if step else -99, -rise * step, 200, 40)
    stage.box(60, -4 * rise - 4, 99, 40)
    assert stage.walk(1) and stage.walk(4800 // speed, speed)
    assert stage.mover.on_wall and stage.feet[1] == near(-3 * rise) and stage.feet[0] < 60
    assert stage.walk(4800 // speed, -speed) and stage.feet[1] == near(0)


@bodies
@pytest.mark.parametrize("tiled", [False, True])
def test_it_jumps_up_through_a_one_way_platform_and_drops_through_one_at_a_time(game, body, tiled):
    stage = Stage(game, body, x=17, y=64)
    if tiled:
        stage.tiles(".... ==== .... ==== ####")
    else:
        stage.box(0, 64, 64, 16)
        for left in range(0, 64, 16):
            stage.box(left, 16, 16, 4, one_way=True)
            stage.box(left, 48, 16, 4, one_way=True)
    stage.walk(1)
    stage.mover.jump = 320
    stage.walk(40)
    assert stage.feet == near(17, 16) and stage.walk(8, 120)
    for level in 48, 64, 64:
        stage.mover.drop_through = True
        stage.walk(25)
        assert stage.feet == near(33, level) and stage.mover.on_floor


@quickly
@given(st.sampled_from(list(BODIES)), scales, st.integers(-600, 600), st.integers(-900, 900), st.booleans())
def test_it_rides_a_platform_that_goes_any_way_and_turns_back(game, body, scale, across, down, one_way):
    stage = Stage(game, body, scale=scale)
    lift = stage.box(-30, 0, 60, 6, one_way=one_way)
    place = stage.world.get(lift, "transform")
    stage.walk(1)
    for sign in [1] * 10 + [-1] * 15:
        place.x += sign * across / 60 * scale
        place.y += sign * down / 60 * scale
        assert stage.walk(1, 24) and stage.mover.floor == lift
    assert stage.feet == near(10 - across / 12, -down / 12)
    assert (stage.mover.floor_velocity_x / scale, stage.mover.floor_velocity_y / scale) == near(
        -across, -down
    )


def test_its_collider_may_be_on_a_child_and_its_parent_may_be_the_platform(game):
    stage = Stage(game, y=-20)
    lift = stage.box(-30, 0, 60, 6, velocity={})
    stage.world.remove(stage.hero, "collider")
    stage.world.set_parent(stage.hero, lift)
    for y in -3, 9:  # The second is only a trigger.
        stage.spawn(node={"parent": stage.hero}, transform={"y": y}, collider=BODIES["capsule"])
    stage.walk(20)
    stage.world.get(lift, "velocity").x = 60
    assert stage.walk(20, -15) and stage.feet == near(15, 3)


@pytest.mark.parametrize("speed", [-500, 500])
def test_it_can_leave_a_fast_lift_either_way(game, speed):
    stage = Stage(game)
    lift = stage.box(-30, 0, 60, 6, one_way=True, velocity={})
    stage.walk(1)
    stage.world.get(lift, "velocity").y = speed
    assert stage.walk(5)
    stage.mover.jump = 150
    stage.walk(8)
    assert not stage.mover.on_floor and stage.feet[1] < stage.world.get(lift, "transform").y - 15
    while not stage.walk(1) and stage.world.tick < 200:
        pass
    stage.mover.drop_through = stage.mover.on_floor
    stage.walk(15)
    assert stage.feet[1] > stage.world.get(lift, "transform").y + 15


def test_a_moving_wall_shoves_it_and_crushes_it_but_never_through_another(game):
    stage = Stage(game, x=24, y=16)
    stage.tiles("...# ####")
    stage.box(-20, 0, 30, 16, velocity={"x": 60})
    assert stage.walk(20) and stage.feet == near(35, 16) and not stage.mover.crushed
    stage.walk(11)
    assert stage.feet == near(43, 16) and stage.mover.crushed


@bodies
def test_it_pushes_a_crate_to_a_wall_and_then_stands_on_it(game, body):
    stage = Stage(game, body)
    stage.box(-50, 0, 200, 9)
    stage.box(80, -99, 9, 99)
    crate = stage.crate(20, -20)
    assert stage.walk(60, 90) and (stage.mover.wall, stage.velocity.x) == (crate, near(0))
    assert stage.world.world_position(crate)[:2] == near(70, -10)
    stage.mover.jump = 250
    stage.walk(40, 90)
    assert stage.walk(30) and stage.mover.floor == crate and stage.feet[1] == near(-20)
    assert stage.walk(2, -60) and not stage.mover.ledge_ahead
    assert stage.world.world_position(crate)[:2] == near(70, -10)


@bodies
def test_one_that_turns_at_ledges_walks_down_slopes_and_steps_but_never_falls(game, body):
    stage, speed, places = Stage(game, body, step_height=4), 180, []
    stage.ground((-30, 0), (10, 0), (40, 30), (60, 30))
    stage.box(60, 34, 30, 9)
    stage.box(90, 48, 30, 9)
    for _ in range(100):
        assert stage.walk(1, speed)
        speed *= -1 if stage.mover.ledge_ahead else 1
        places.append(stage.feet[0])
    assert -28.1 < min(places) < -21 and 81 < max(places) < 88.1


@pytest.mark.parametrize(("late", "jumps"), [(0, 1), (5, 1), (6, 0)])
def test_a_jump_may_come_a_little_late_but_only_once(game, late, jumps):
    stage = Stage(game)
    stage.box(-20, 0, 20, 9)
    while stage.walk(1, 120):
        pass
    stage.walk(late, 120)
    count = 0
    for _ in range(4):
        stage.mover.jump = 200
        stage.walk(1)
        count += stage.mover.jumped
    assert count == jumps


@pytest.mark.parametrize(("early", "jumps"), [(6, True), (7, False)])
def test_a_jump_may_come_a_little_early(game, early, jumps):
    stage = Stage(game, y=-8)  # It lands in the eighth tick.
    stage.box(-20, 0, 40, 9)
    stage.walk(8 - early)
    stage.mover.jump = 200
    stage.walk(early + 1)
    assert stage.mover.jumped == jumps


@quickly
@given(st.sampled_from(list(BODIES)), scales, st.randoms(use_true_random=True), st.integers(0, 2**32))
def test_it_never_ends_in_a_wall_and_rolls_back_exactly(game, body, scale, chance, seed):
    chance.seed(seed)
    stage = Stage(game, body, x=40, y=32, scale=scale, step_height=chance.choice([0, 5]))
    middle = ["#" + "".join(chance.choices("....#=", k=8)) + "#" for _ in range(3)]
    stage.tiles(" ".join(["#" * 10, "#........#", *middle, "#........#", "#" * 10]))
    stage.ground(*((x, chance.uniform(82, 100)) for x in range(16, 145, 16)))
    moves = [
        (chance.uniform(-700, 700), chance.choice([0, 0, 300, 2000]), chance.random() < 0.2)
        for _ in range(12)
    ]

    def play(moves):
        for speed, stage.mover.jump, stage.mover.drop_through in moves:
            stage.mover.jump *= scale
            for _ in range(5):
                stage.walk(1, speed)
                x, y = stage.feet
                assert 16 < x < 144 and 31.9 < y < 96.1 and not stage.mover.crushed
                assert not stage.world.grid.solid_at(x * scale, (y - 8) * scale)
                assert not stage.world.spatial.within(
                    x * scale, (y - 8) * scale, 4.9 * scale, ignore=stage.hero
                )
        return stage.world.hash()

    play(moves[:6])
    snapshot = stage.world.snapshot()
    ended = play(moves[6:])
    stage.world.restore(snapshot)
    assert play(moves[6:]) == ended


def test_a_client_predicts_its_character_without_corrections(make_game):
    game = make_game(
        {
            "game.yaml": """
                name: test
                start: level
                systems: [Steer, Forces, Movement, {system: Collide, side: shared}]
                input: {players: 2, actions: {jump: space}, axes: {run: {minus: a, plus: d}}}
                net:
                  avatar: hero
                  replicate:
                    {transform: all, velocity: all, character_mover: all, collider: all, rigid_body: all}
            """,
            "prefabs/level.yaml": """
                children:
                  - cells:
                      transform: {y: 18}
                      collider: {shape: box, width: 900, height: 20, response: fixed}
                  - cells:
                      transform: {x: 20, y: 8}
                      collider: {shape: polygon, points: [[0, 0], [30, -20], [60, 0]], response: fixed}
            """,
            "prefabs/hero.yaml": """
                cells:
                  transform:
                  velocity:
                  rigid_body: {gravity_y: 900}
                  collider: {shape: capsule, radius: 5, height: 16}
                  character_mover:
            """,
            "systems/steer.py": """
                from cellengine import System

                class Steer(System):
                    side = "shared"
                    cells = ["velocity", "character_mover", "net_owner"]
                    resources = ["input"]

                    def update(self, velocity, character_mover, net_owner, input):
                        velocity.x = input.run[net_owner.player] * 100
                        if input.jump_pressed[net_owner.player]:
                            character_mover.jump = 250
            """,
        }
    )
    with cellengine.net.Server(game.new_world()) as server:
        client = server.connect_local(latency=0.05)

        def run(ticks):
            for _ in range(ticks):
                server.step()
                client.step()

        run(50)
        settled, (hero,) = client.prediction.corrections, server.world.query("net_owner")
        client.world.input.set("run", 1)
        run(30)
        assert client.world.world_position(client.avatar)[1] < -15
        client.world.input.tap("jump")
        run(50)
        assert client.prediction.corrections == settled
        server.world.get(hero, "transform").x = 0
        run(60)
        assert client.prediction.corrections == settled + 1


@pytest.mark.parametrize("speed", [40, 150, -95])
def test_it_shoves_a_crate_over_diagonal_slopes(game, speed):
    stage, way = Stage(game), math.copysign(1, speed)
    stage.box(-400, 0, 800, 16)
    for foot in 48, 176:
        hill = [[way * (foot + x), y] for x, y in ((0, 0), (16, -16), (32, -16), (48, 0))]
        stage.spawn(transform={}, collider={"shape": "polygon", "points": hill, "response": "fixed"})
    crate = stage.box(20 * way - 5, -10, 10, 10, "push", velocity={}, rigid_body={"gravity_y": 900})
    stage.walk(int(260 * 60 / abs(speed)), speed)
    assert 250 < way * stage.feet[0] < way * stage.world.world_position(crate)[0]


@bodies
@pytest.mark.parametrize(("rise", "ends"), [(4, 120), (9, 55)])
def test_it_steps_onto_a_crate_that_cannot_move_if_that_is_low_enough(game, body, rise, ends):
    stage = Stage(game, body, step_height=6)
    for place in (-50, 0, 110, 40), (60, 20 - rise, 20, 20), (80, 0, 99, 40):
        stage.box(*place)
    stage.crate(60, -rise)
    stage.walk(2)
    assert stage.walk(120, 60) and stage.feet == pytest.approx((ends, 0), abs=3.1)


@bodies
def test_it_walks_on_the_ceiling_as_on_a_floor_if_its_gravity_points_up(game, body):
    def trail(down):
        stage, seen = Stage(game, body, y=8 - 8 * down, step_height=5), []
        stage.world.get(stage.hero, "rigid_body").gravity_y = 900 * down
        for (left, a), (right, b) in pairwise(
            [(-20, 0), (20, 0), (60, -30), (90, -30), (90.1, -34), (300, 9)]
        ):
            points = [[left, a * down], [right, b * down], [right, 50 * down], [left, 50 * down]]
            stage.spawn(transform={}, collider={"shape": "polygon", "points": points, "response": "fixed"})
        for tick in range(170):
            stage.mover.jump = 200 * (tick == 90)
            stage.walk(1, 120)
            mover, (x, y) = stage.mover, stage.feet
            seen += x, (y - 8) * down, mover.floor_normal_y * down, 1 * mover.ledge_ahead, 1 * mover.jumped
        return seen

    assert trail(-1) == near(*(usual := trail(1))) and any(usual[3::5]) and sum(usual[4::5]) == 1


@pytest.mark.parametrize("systems", ["Forces, Drift, Collide", "Drift, Forces, Collide"])
def test_it_does_not_move_twice_in_a_game_whose_own_system_moves_everything(make_game, systems):
    drift = """
        from cellengine import System

        class Drift(System):
            def update_all(self):
                moving = self.world.query("transform", "velocity")
                moving.transform.x += moving.velocity.x * self.dt
                moving.transform.y += moving.velocity.y * self.dt
    """
    files = {"game.yaml": f"name: test\nsystems: [{systems}]", "systems/drift.py": dedent(drift)}
    stage = Stage(make_game(files), y=-300)
    stage.box(-100, 0, 900, 1, velocity={"x": 60})
    stage.walk(1)
    stage.walk(30, 60)
    assert stage.feet[0] == near(30)
    stage.walk(60)
    start = stage.feet[0]
    assert stage.walk(60, 60) and stage.feet == near(start + 120, 0)
