"""What is heard of a world: levels, places, fades, crowds, pauses, loads, rollbacks and reloads."""

import numpy as np
import pytest
from pytest import approx

import cellengine
from cellengine.tools.inspector.timeline import Timeline

CONFIG = """
    name: t
    plugins: [audio]
    states: [playing, paused]
    systems: [Ring]
    view: {size: [800, 600]}
    audio:
      voices: 8
      buses: {music: {pauses: false}, voice: 0.5}
    """
FILES = {
    "game.yaml": CONFIG,
    "cells/bell.json": {"at": {"type": "i32"}},
    "systems/ring.py": """
        from cellengine import System
        class Ring(System):
            cells = ["bell"]
            compiled = True
            def update(self, bell):
                if self.tick == bell.at:
                    self.emit("play_sound", clip="blip", variation=0.001)
        """,
}


@pytest.fixture(scope="module")
def game(make_game, clips):
    return make_game(FILES | clips)


@pytest.fixture
def world(game):
    return game.new_world()


def sets(row, **fields):
    return lambda: [setattr(row, name, value) for name, value in fields.items()]


def blips(heard):
    """The ticks in which a sound begins after silence."""
    loud = np.abs(heard.samples[:, 0]).reshape(-1, 800).max(axis=1) > 0.05
    return np.flatnonzero(loud & ~np.r_[False, loud[:-1]]).tolist()


def test_an_event_plays_once_from_its_tick_at_its_volume_and_pitch(world, listen):
    heard = listen(world, 60, {6: lambda: world.emit("play_sound", clip="t500", volume=0.5, pitch=2)})
    assert len(heard.samples) == 48_000 and heard.peak(0, 0.1) == 0 == heard.peak(0.602, 1)
    assert heard.levels(1000, 0.103, 0.597) == approx([0.125, 0.125], abs=1e-4)
    assert heard.peak(0.1, 0.104) > 0.1


def test_buses_multiply_the_games_volume_by_the_players(world, listen):
    world.emit("play_sound", clip=["t300", "t500", "t700"], bus=["effects", "voice", "unlisted"])
    script = {
        10: lambda: world.audio.set_volume("voice", 0.5),
        20: lambda: world.audio.set_volume("master", 0.1),
    }
    heard = listen(world, 30, script)
    found = [heard.level(hertz, at, at + 0.14) for at in (0.02, 0.19, 0.35) for hertz in (300, 500, 700)]
    assert found == approx([0.25, 0.125, 0.25, 0.25, 0.0625, 0.25, 0.025, 0.00625, 0.025], abs=2e-4)
    assert world.audio.volume("voice") == 0.5 and world.audio.buses[-1] == "voice"
    with pytest.raises(cellengine.CellEngineError, match="the volume is nan"):
        world.audio.set_volume("music", float("nan"))


def test_nothing_clicks_on_a_start_a_change_a_pause_a_stop_or_an_end(world, listen):
    entity = world.spawn(sound={"clip": "flat", "loop": True})
    row, state = world.get(entity, "sound"), world.resource("game_state")
    script = {
        3: sets(row, volume=0.1),
        6: sets(row, volume=1),
        9: sets(state, next="paused"),
        12: sets(state, next="playing"),
        15: sets(row, time=0),
        18: lambda: world.despawn(entity),
        21: lambda: world.emit("play_sound", clip="flat", pitch=1.5),
    }
    heard = listen(world, 50, script)
    middles = [heard.samples[tick * 800 + 1200, 0] for tick in (0, 3, 6, 9, 12, 15, 18, 21, 45)]
    assert middles == approx([0.5, 0.05, 0.5, 0, 0.5, 0.5, 0, 0.5, 0], abs=1e-3)
    assert heard.steepest() < 0.01


def test_pan_and_distance_follow_the_camera(world, listen):
    camera = world.get(world.spawn(transform={"x": 1000}, camera={}), "transform")
    world.spawn(transform={"x": -9000}, camera={"viewport": [0, 0, 0.2, 0.2]})  # A minimap does not listen.
    car = world.spawn(transform={"x": 700})
    world.spawn(node={"parent": car}, sound={"clip": "t300", "loop": True})
    world.spawn(transform={"x": -9000}, sound={"clip": "t500", "loop": True})
    world.spawn(transform={"x": -9000}, sound={"clip": "t700", "loop": True, "bus": "music", "volume": 0.4})
    world.emit("play_sound", clip="t1100", x=1000, y=800)
    heard = listen(world, 36, {12: sets(camera, x=700), 24: sets(camera, x=400)})
    before, middle, after = (heard.levels(300, at + 0.02, at + 0.2) for at in (0, 0.2, 0.4))
    assert before[0] > 2 * before[1] > 0 and before == approx(after[::-1], abs=1e-3)
    assert middle == approx([0.25, 0.25], abs=1e-3) and before[0] < 0.22
    assert heard.levels(1100, 0.02, 0.2) == approx([0.0625, 0.0625], abs=1e-3)
    assert heard.level(500, 0.02, 0.2) < 1e-4 and heard.levels(700, 0.02, 0.2) == approx([0.1, 0.1], abs=1e-3)


def test_of_thousands_of_sources_the_loudest_are_heard_whatever_becomes_of_the_texts(world, listen):
    near = [5, 2000, 2999]
    x, clips = np.linspace(1500, 1700, 3000), np.full(3000, "t1100")
    x[near], clips[near] = 0, ["t300", "t500", "t700"]
    world.spawn_many(None, 3000, transform={"x": x}, sound={"clip": clips, "loop": True})
    node = world.get(world.spawn(node={}), "node")
    heard = listen(world, 24, {12: lambda: [setattr(node, "name", f"{n}" * 99_999) for n in range(99)]})
    assert [heard.level(hertz, 0.05, 0.4) for hertz in (300, 500, 700)] == approx([0.25] * 3, abs=1e-3)


def test_a_source_that_comes_into_earshot_is_where_it_would_have_been(world, listen):
    at = world.get(world.spawn(transform={"x": 5000}, sound={"clip": "ramp"}), "transform")
    heard = listen(world, 70, {60: sets(at, x=0)})
    assert heard.peak(0, 1) == 0 and heard.samples[52_800, 0] == approx(1.1 / 5, abs=1e-4)


def test_a_clip_that_does_not_loop_plays_once_until_its_time_is_set_back(world, listen):
    row = world.get(world.spawn(sound={"clip": "blip"}), "sound")
    heard = listen(world, 70, {10: sets(row, time=0), 40: sets(row, time=0), 60: sets(row, loop=True)})
    assert blips(heard) == [0, 10, 40, 60] and heard.peak(0.051, 0.16) == 0 == heard.peak(0.22, 0.66)


def test_a_change_of_clip_cross_fades_at_even_power(world, listen):
    entity = world.spawn(sound={"clip": "t500", "loop": True, "bus": "music", "fade": 0.5})
    script = {42: sets(world.get(entity, "sound"), clip="t1100"), 78: lambda: world.remove(entity, "sound")}
    heard = listen(world, 114, script)
    assert heard.level(500, 0.23, 0.27) == approx(0.25 * 0.5**0.5, abs=0.003)
    old, new = (
        np.array([heard.level(hertz, at, at + 0.04) for at in (0.7, 0.8, 0.93, 1.1, 1.21)])
        for hertz in (500, 1100)
    )
    assert np.hypot(old, new) == approx(0.25, abs=0.003) and (np.diff(new) > 0).all() and old[-1] < 1e-4
    assert heard.level(1100, 1.53, 1.57) == approx(0.25 * 0.5**0.5, abs=0.003) and heard.peak(1.81, 1.9) == 0


def test_a_thousand_hits_neither_clip_nor_drown_the_music(world, listen):
    world.spawn(sound={"clip": "t300", "loop": True, "bus": "music"})
    rng = np.random.default_rng(1)
    hits = {"clip": ["t500", "t700", "t1100", "flat"] * 250, "pitch": rng.uniform(2, 4, 1000), "priority": 5}
    script = {0: lambda: world.emit("play_sound", clip=["blip"] * 1000)}
    script |= dict.fromkeys(range(6, 12), lambda: world.emit("play_sound", volume=4, **hits))
    heard = listen(world, 90, script)
    assert heard.level(2000, 0.005, 0.045) == approx(0.5, abs=0.01)
    assert 0.9 < heard.peak(0, 1.5) <= 0.9801 and (np.abs(heard.samples[:, 0]) > 0.979).mean() < 0.002
    assert heard.level(300, 0.1, 0.3) > 0.01 and heard.impurity(300, 1.3, 1.5) < 1e-4
    assert heard.level(300, 1.3, 1.5) == approx(0.25, abs=1e-3)


def test_the_limiter_keeps_a_loud_tone_pure(world, listen):
    world.emit("play_sound", clip="t300", volume=40)
    heard = listen(world, 20)
    assert heard.level(300, 0.05, 0.3) == approx(0.98, abs=0.002) and heard.impurity(300, 0.05, 0.3) < 1e-3


def test_past_the_limit_the_lowest_priority_gives_way_and_a_source_comes_back(world, listen):
    world.spawn(sound={"clip": "t300", "loop": True, "volume": 0.2})
    pitches = 4 + np.arange(8) / 2
    script = {
        6: lambda: world.emit("play_sound", clip="t500", pitch=pitches, volume=0.2, priority=1),
        7: lambda: world.emit("play_sound", clip="t1100", volume=1),
    }
    heard = listen(world, 36, script)
    assert [heard.level(500 * pitch, 0.12, 0.22) for pitch in pitches] == approx([0.05] * 8, abs=1e-3)
    assert heard.level(300, 0.12, 0.22) < 1e-3 and heard.level(1100, 0.12, 0.6) < 1e-3
    assert heard.level(300, 0.4, 0.6) == approx(0.05, abs=1e-3)


def test_variation_changes_the_pitch_and_sound_changes_no_hash(game, listen):
    def play(world):
        return dict.fromkeys(range(0, 60, 6), lambda: world.emit("play_sound", clip="blip", variation=0.2))

    heard_world, silent = game.new_world(), game.new_world()
    for world in heard_world, silent:
        world.spawn(sound={"clip": "t300", "volume": 0, "variation": 0.5})
    heard = listen(heard_world, 60, play(heard_world))
    for tick in range(60):
        play(silent).get(tick, lambda: None)()
        silent.step()
    found = [10 * np.abs(np.fft.rfft(part)).argmax() for part in heard.samples[:, 0].reshape(10, -1)]
    assert len(set(found)) > 6 and min(found) >= 1600 and max(found) <= 2400
    assert heard_world.hash() == silent.hash() and heard_world.random() == silent.random()


def test_a_pause_holds_effects_and_sources_while_menus_and_chosen_buses_go_on(world, listen):
    state, source = world.resource("game_state"), world.spawn(sound={"clip": "ramp"})
    world.spawn(sound={"clip": "t300", "loop": True, "bus": "music", "volume": 0.2})
    world.emit("play_sound", clip="t500", pitch=2, volume=0.4)
    script = {
        15: sets(state, next="paused"),
        21: lambda: world.emit("play_sound", clip="blip"),
        27: lambda: world.audio.play("blip", volume=0.5),
        75: sets(state, next="playing"),
    }
    heard = listen(world, 96, script)
    assert heard.level(2000, 0.355, 0.395) == approx(0.25, abs=0.002)
    assert heard.level(2000, 0.455, 0.495) == approx(0.125, abs=0.002)
    assert heard.impurity(300, 0.52, 1.25) < 1e-4 and heard.level(300, 0.52, 1.25) == approx(0.05, abs=1e-3)
    assert heard.level(1000, 1.27, 1.48) == approx(0.1, abs=1e-3) and heard.level(1000, 1.51, 1.6) < 1e-3
    assert heard.between(1.3, 1.4).mean() == approx(0.35 / 5, abs=0.003)
    assert world.get(source, "sound").time == approx(0.6)


def test_a_loaded_world_goes_on_from_the_same_sample(game, world, listen, tmp_path):
    row = world.get(world.spawn(sound={"clip": "ramp", "loop": True, "loop_start": 1, "time": 3}), "sound")
    script = {30: sets(row, pitch=2), 60: lambda: world.save(tmp_path / "save.json")}
    whole = listen(world, 90, script)
    loaded = listen(game.load_world(tmp_path / "save.json"), 30)
    assert loaded.samples[4800, 0] == approx(1.7 / 5, abs=1e-4)
    assert loaded.between(0.01, 0.5) == approx(whole.between(1.01, 1.5), abs=1e-4)


def test_a_quick_load_goes_back_and_plays_the_same_ticks_again(world, listen, tmp_path):
    world.spawn(bell={"at": 15})
    loop = cellengine.Loop(world, saves=tmp_path)
    script = {
        9: lambda: world.emit("loop_request", action="save"),
        29: lambda: world.emit("loop_request", action="load"),
    }
    assert blips(listen(world, 45, script, loop.step)) == [15, 35]
    world.spawn(sound={"clip": "ramp", "time": 1})
    heard = listen(world, 45, script, loop.step)
    assert heard.samples[40 * 800, 0] == approx((1 + 20 / 60) / 5, abs=1e-4)


def test_a_rollback_repeats_nothing_and_disturbs_nothing(game, listen):
    def run(roll_back):
        world = game.new_world()
        world.spawn(sound={"clip": "ramp"})
        world.spawn_many(None, 3, bell={"at": [1, 12, 30]})
        history = cellengine.History(world, 30)
        history.record()

        def step():
            now = world.tick
            if roll_back:
                history.restore(max(now - 20, 0))
            while world.tick <= now:
                world.step()
                history.record()

        return listen(world, 40, step=step).samples

    assert np.array_equal(run(True), run(False))


def test_a_game_that_goes_back_and_stays_there_is_heard_again(world, listen):
    world.spawn(bell={"at": 5})
    loop, checkpoint = cellengine.Loop(world), world.snapshot()
    script = {20: lambda: world.restore(checkpoint)}
    assert blips(listen(world, 40, script, lambda: loop.advance(1.001 / 60))) == [5, 25]


def test_the_inspectors_timeline_repeats_nothing(world, listen):
    world.spawn_many(None, 2, bell={"at": [8, 20]})
    timeline = Timeline(loop := cellengine.Loop(world))
    timeline.watching = True
    assert blips(listen(world, 40, {15: lambda: timeline.scrub(3)}, loop.step)) == [8, 20]
    assert world.tick == 28 and [each["event"] for each in timeline.events()] == ["play_sound"] * 2


def test_a_sound_that_only_the_corrected_past_has_is_played_late(world, listen):
    world.spawn(bell={"at": 2})
    start = world.snapshot()

    def correct():
        world.restore(start)
        world.emit("play_sound", clip="blip")
        world.step(10)

    assert blips(listen(world, 20, {10: correct})) == [2, 10]


def test_each_start_of_a_world_is_heard_and_a_system_cannot_go_round_the_event(make_game, clips, listen):
    source = """
        from cellengine import System
        class Ring(System):
            def start(self):
                self.emit("play_sound", clip="blip")
            def update(self):
                if self.tick == 6:
                    self.emit("play_sound", clip="blip")
                if self.tick == 12:
                    self.world.audio.play("blip")
        """
    world = make_game(FILES | clips | {"systems/ring.py": source}).new_world()
    heard = listen(world, 36, dict.fromkeys((12, 24), world.reset))
    assert blips(heard) == [0, 6, 12, 18, 24, 30] and heard.peak(0, 0.6) < 0.26
    with pytest.raises(cellengine.CellEngineError, match="a tick system cannot play a sound directly"):
        world.step()


def test_a_reload_plays_an_edited_file_and_leaves_the_others_undisturbed(make_game, clips, sound, listen):
    world = make_game(FILES | clips).new_world()
    world.spawn(sound={"clip": "t300", "loop": True})
    edited = world.get(world.spawn(sound={"clip": "t500", "loop": True, "volume": 0.01}), "sound").eid
    reloader = cellengine.Reloader(cellengine.Loop(world))

    def edit():
        (world.game.folder / "assets/t500.wav").write_bytes(sound.wav(sound.sine(900, 0.5)))
        reloader.reload()

    script = {12: edit, 24: lambda: world.emit("play_sound", clip="blip")}
    heard = listen(world, 30, script)
    assert world.alive(edited) and heard.impurity(300, 0.01, 0.4) < 0.003
    assert heard.level(900, 0.22, 0.4) == approx(0.0025, abs=1e-4) and heard.level(500, 0.22, 0.4) < 1e-4
    assert heard.level(2000, 0.405, 0.445) > 0.24


def test_a_client_hears_each_sound_once_through_corrections(make_game, clips, listen):
    config = """
        name: t
        plugins: [audio]
        systems: [Step, Movement]
        input: {players: 2, actions: {jump: space}}
        net:
          send_rate: 20
          avatar: hero
          replicate: {transform: [x, y], velocity: [x, y]}
          events: {play_sound: all}
        """
    source = """
        from cellengine import System
        class Step(System):
            side = "shared"
            cells = ["velocity", "net_owner"]
            def update(self, velocity, net_owner):
                if self.tick == 90:
                    self.emit("play_sound", clip="blip")
        """
    files = {
        "game.yaml": config,
        "systems/step.py": source,
        "prefabs/fan.yaml": "cells: {transform: {}, sound: {clip: t300, loop: true}}",
        "prefabs/hero.yaml": "cells: {transform: {}, velocity: {}}",
    }
    world = make_game(files | clips).new_world()
    server = cellengine.net.Server(world)
    client = server.connect_local(latency=0.1)

    def step():
        for hero in world.query("net_owner"):
            world.get(hero, "transform").y += 1  # The client cannot foresee this.
        server.step()
        client.step()

    script = {
        120: lambda: world.emit("play_sound", clip="blip"),
        150: lambda: world.spawn("fan"),
    }
    heard = listen(client.world, 240, script, step)
    assert client.prediction.corrections > 20 and len(blips(heard)) == 3
    end = len(heard.samples) / 48_000
    assert (
        heard.level(300, end - 1, end) == approx(0.25, abs=1e-3) and heard.impurity(300, end - 1, end) < 1e-4
    )
    server.close()


def test_run_writes_the_audio_of_its_ticks(write_game, clips, sound, cli, tmp_path):
    files = {
        "game.yaml": "name: t\nplugins: [audio]\nstart: a\n",
        "prefabs/a.yaml": "cells: {sound: {clip: t500}}",
    }
    folder, path = write_game(files | clips), tmp_path / "out" / "run.wav"
    for _ in range(2):
        result = cli("run", folder, "--headless", "--ticks", 30, "--audio", path)
        assert (result.status, result.err) == (0, "") and f"Wrote {path}" in result.out
    heard = sound.Heard.read(path)
    assert len(heard.samples) == 24_000 and heard.level(500, 0, 0.5) == approx(0.25, abs=1e-3)
    assert list(path.parent.iterdir()) == [path]
    for game, target, cause in (
        (folder, folder / "assets/t500.wav", "among the game's own files"),
        (folder, tmp_path / "run.ogg", 'End the name in ".wav"'),
        (write_game(), path, "Add audio to plugins"),
    ):
        result = cli("run", game, "--headless", "--ticks", 1, "--audio", target)
        assert result.status == 1 and cause in result.err


def test_a_mistake_in_the_section_has_its_line(make_game):
    with pytest.raises(
        cellengine.CellEngineError, match=r'game.yaml:5: audio.paused_in: state "menus" is unknown'
    ):
        make_game(
            {"game.yaml": "name: t\nplugins: [audio]\nstates: [play, menu]\naudio:\n  paused_in: [menus]\n"}
        )
