"""Each format at each kind of rate, in memory and streamed, and what `check` says of bad ones."""

import shutil
import subprocess
import tracemalloc

import numpy as np
import pytest

import cellengine

GAME = {"game.yaml": "name: t\nplugins: [audio]\n"}
ENCODERS = {
    "ogg": ["oggenc", "-Q", "-q6", "-"],
    "mp3": ["lame", "--quiet", "-q7", "-b", "128", "--scale", "1.0526"],  # It turns its input down by 5%.
    "flac": ["flac", "-s", "-c", "-"],
}


@pytest.fixture(scope="module")
def encode(unavailable, tmp_path_factory):
    if missing := [command[0] for command in ENCODERS.values() if not shutil.which(command[0])]:
        unavailable(f"needs {' and '.join(missing)}")
    mp3 = tmp_path_factory.mktemp("lame") / "out.mp3"  # Only in a file does it note its padding.

    def run(suffix, data):
        if suffix == "wav":
            return data
        more = ["-", str(mp3)] if suffix == "mp3" else []
        out = subprocess.run(ENCODERS[suffix] + more, input=data, capture_output=True, check=True).stdout
        return mp3.read_bytes() if more else out

    return run


@pytest.mark.parametrize(
    ("rate", "form", "error"),
    [
        (8000, {"bits": 8}, 0.012),
        (22_050, {}, 1e-4),
        (44_100, {"bits": 24}, 1e-4),
        (48_000, {"bits": 32}, 1e-4),
        (96_000, {"bits": 32, "floats": True}, 1e-4),
        (192_000, {"bits": 64, "floats": True}, 1e-4),
    ],
)
def test_a_wav_of_any_depth_and_rate_plays_true(make_game, sound, listen, rate, form, error):
    world = make_game(
        GAME | {"assets/a.wav": sound.wav(sound.sine(1000, 0.25, rate), rate, **form)}
    ).new_world()
    world.emit("play_sound", clip="a")
    heard = listen(world, 20)
    assert heard.levels(1000, 0.02, 0.23) == pytest.approx([0.25, 0.25], abs=0.008)
    assert heard.impurity(1000, 0.02, 0.23) < error
    assert heard.peak(0.24, 0.247) > 0.2 and heard.peak(0.255, 0.33) == 0


def test_what_the_mix_cannot_hold_is_filtered_out(make_game, sound, listen):
    files = {"assets/high.wav": sound.wav(sound.sine(30_000, 0.3, 96_000), 96_000)}
    world = make_game(GAME | files | {"assets/a.wav": sound.wav(sound.sine(15_000, 0.6))}).new_world()
    world.emit("play_sound", clip=["high", "a"], pitch=[1, 2.2])
    assert listen(world, 15).peak(0.02, 0.24) < 2e-4


def test_stereo_keeps_its_sides_and_surround_is_mixed_down(make_game, sound, listen):
    tones = np.stack([sound.sine(hertz, 0.2) for hertz in (400, 600, 800, 60, 1000, 1200)], axis=1)
    world = make_game(
        GAME | {"assets/2.wav": sound.wav(tones[:, :2]), "assets/6.wav": sound.wav(tones)}
    ).new_world()
    script = {
        0: lambda: world.emit("play_sound", clip="2"),
        15: lambda: world.emit("play_sound", clip="6.wav"),
    }
    heard = listen(world, 30, script)
    assert heard.levels(400, 0, 0.2) == pytest.approx([0.25, 0], abs=0.002)
    assert heard.levels(600, 0, 0.2) == pytest.approx([0, 0.25], abs=0.002)
    front, centre, back = (heard.levels(hertz, 0.25, 0.45) for hertz in (400, 800, 1200))
    assert front[0] > 0.1 and centre.min() > 0.05 and back[1] > 0.05 and front[1] < front[0] / 2


def test_a_float_file_with_nan_and_huge_samples_spoils_nothing_after_it(make_game, sound, clips, listen):
    bad = sound.wav(np.resize([np.nan, np.inf, 1e30, 0], 400), bits=32, floats=True)
    world = make_game(GAME | clips | {"assets/bad.wav": bad}).new_world()
    world.emit("play_sound", clip=["bad", "t500"])
    assert listen(world, 12).level(500, 0.05, 0.2) == pytest.approx(0.25, abs=0.002)


@pytest.mark.parametrize(("suffix", "error"), [("wav", 1e-4), ("flac", 1e-4), ("ogg", 0.03), ("mp3", 0.03)])
@pytest.mark.parametrize(("seconds", "loop_start"), [(0.5, 0), (12, 0), (12, 7)])
def test_each_format_loops_without_a_gap(
    make_game, sound, encode, listen, suffix, error, seconds, loop_start
):
    samples = sound.sine(1000, seconds, 44_100)
    samples[: max(loop_start - 1, 0) * 44_100] = 0
    world = make_game(GAME | {f"assets/a.{suffix}": encode(suffix, sound.wav(samples, 44_100))}).new_world()
    world.spawn(sound={"clip": "a", "loop": True, "loop_start": loop_start, "time": seconds - 0.2})
    heard = listen(world, 30)
    assert heard.level(1000, 0.05, 0.5) == pytest.approx(0.25, abs=0.01)
    assert heard.impurity(1000, 0.05, 0.5) < error


def test_a_long_file_is_never_in_memory(make_game, sound, clips, listen):
    world = make_game(GAME | clips | {"assets/a.wav": sound.wav(np.tile(sound.sine(500, 1), 60))}).new_world()
    listen(world, 1)
    world.spawn(sound={"clip": "a", "time": 59.5})
    with world.audio.record(world.game.folder / "out.wav"):
        tracemalloc.start()
        world.step(40)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    heard = sound.Heard.read(world.game.folder / "out.wav")
    assert most < 1e6 and heard.impurity(500, 0.02, 0.49) < 1e-4
    assert heard.peak(0.4, 0.49) > 0.24 and heard.peak(0.51, 0.66) == 0


def test_check_names_each_bad_file_and_each_name_that_leads_nowhere(write_game, sound, clips, encode, cli):
    tone = sound.wav(sound.sine(500, 3))
    hiss = sound.wav(np.random.default_rng(0).uniform(-0.3, 0.3, 96_000))
    files = {
        "game.yaml": "name: t\nplugins: [audio]\nsystems: [Beep]\nnet: {replicate: {transform: [x]}}\n",
        "assets/noise.mp3": b"not a sound at all" * 50,
        "assets/empty.wav": b"",
        "assets/header.wav": tone[:44],
        "assets/cut.wav": tone[:50_000],
        "assets/cut2.flac": encode("flac", hiss)[:40_000],
        "assets/cut3.ogg": encode("ogg", hiss)[:-3000],
        "assets/cut4.ogg": encode("ogg", hiss).rpartition(b"OggS")[0],
        "assets/cut5.mp3": (mp3 := encode("mp3", hiss))[:-50],
        "assets/cut6.mp3": mp3[: mp3.index(mp3[:2], 9000)],
        "assets/cut7.mp3": b"ID3\3\0\0\0\0\1\0" + bytes(128) + mp3[mp3.index(mp3[:2], 1) : 9001],
        "assets/tagged.mp3": mp3 + b"TAG" + bytes(125),
        "assets/opus.ogg": b"OggS" + bytes(24) + b"OpusHead" + bytes(40),
        "assets/misnamed.wav": encode("ogg", tone),
        "prefabs/a.yaml": "cells:\n  sound:\n    clip: blib\n    bus: musik\n",
        "prefabs/b.yaml": "cells:\n  sound: {clip: blip, loop_start: 2}\n",
        "systems/beep.py": """
            from cellengine import System
            class Beep(System):
                def update(self):
                    self.emit("play_sound", clip="blip" if self.tick else "t301")
                    self.spawn(sound={"clip": "gone"})
            """,
    }
    result = cli("check", write_game(clips | files))
    said = (result.out + result.err).replace("\\", "/")
    assert result.status == 1 and "misnamed.wav:" not in said and "tagged.mp3:" not in said
    for expected in (
        "noise.mp3: the file is damaged, or is not a sound",
        "empty.wav: the file is empty",
        "header.wav: the file ",
        "cut.wav: the file is cut short",
        *(f"cut{name}: the file is cut short" for name in ("3.ogg", "4.ogg", "5.mp3", "6.mp3", "7.mp3")),
        "cut2.flac: the file is damaged or cut short",
        "opus.ogg: the file is Ogg Opus",
        'a.yaml:3: sound.clip: sound "blib" was not found',
        'a.yaml:4: sound.bus: the bus "musik" is not listed',
        "b.yaml:2: sound.loop_start: the loop starts at 2 s",
        'beep.py:4: play_sound.clip: sound "t301" was not found',
        'beep.py:5: sound.clip: sound "gone" was not found',
    ):
        assert expected in said


def test_a_bad_clip_is_one_warning_and_the_game_goes_on(make_game, clips, listen):
    world = make_game(GAME | clips | {"assets/bad.ogg": b"OggS"}).new_world()
    world.spawn(sound={"clip": "bad"})
    script = dict.fromkeys((0, 5), lambda: world.emit("play_sound", clip=["gone", "blip"]))
    with pytest.warns(cellengine.CellEngineWarning) as warned:
        heard = listen(world, 10, script)
    assert len(warned) == 2 and "assets/bad.ogg: " in str(warned[0].message)
    assert heard.level(2000, 0.09, 0.13) > 0.24
