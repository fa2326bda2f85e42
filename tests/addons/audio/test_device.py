"""A real output: ALSA's file device, which writes into a pipe that stands for the sound card."""

import ctypes
import ctypes.util
import os
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import cellengine
from cellengine.addons.audio import device
from cellengine.addons.audio.frontend import AudioFrontend

ALSA = 'pcm.default {{ type file; slave.pcm {{ type null }}; file "{}"; format raw }}\n'
GAME = {"game.yaml": "name: t\nplugins: [audio]\n"}


@pytest.fixture
def card(tmp_path, monkeypatch, unavailable):
    """`plug(target)` gives ALSA a device. Until then it has none."""
    if sys.platform != "linux":
        pytest.skip("plays through ALSA")
    if not ctypes.util.find_library("asound"):
        unavailable("needs libasound2")
    config = tmp_path / "asound.conf"
    config.write_text("")
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(config))
    monkeypatch.setenv("CELLENGINE_AUDIO", "alsa")
    for name, seconds in ("_POLL", 0.02), ("_RETRY", 0.02), ("_STALL", 60):
        monkeypatch.setattr(device, name, seconds)

    def plug(target):
        (tmp_path / "new.conf").write_text(ALSA.format(target))
        (tmp_path / "new.conf").replace(config)

    return plug


@contextmanager
def speakers(world):
    """What a window does with the frontend."""
    frontend = world.player_side.frontend(AudioFrontend)
    frontend.open()
    try:
        yield frontend.playbacks[0]
    finally:
        frontend.close()


class Pipe:
    """The device can write only as fast as `take` reads. To stop reading is to pull the plug."""

    def __init__(self, path):
        os.mkfifo(path)
        self.path, self._end = path, os.open(path, os.O_RDWR)

    def take(self, seconds, read=os.read):
        data, size = b"", round(seconds * 48_000) * 8
        while len(data) < size:
            data += read(self._end, size - len(data))
        return np.frombuffer(data, np.float32).reshape(-1, 2)

    def close(self):
        os.close(self._end)


def read_holding_the_gil(descriptor, size):
    """It fails, instead of hanging, if nothing comes for ten seconds."""
    libc, buffer = ctypes.PyDLL(None), ctypes.create_string_buffer(size)
    assert libc.poll((ctypes.c_int * 2)(descriptor, 1), 1, 10_000) == 1
    count = libc.read(descriptor, buffer, size)
    return buffer.raw[:count]


def test_a_stream_plays_on_while_python_holds_the_gil_and_pauses_with_the_loop(
    make_game, sound, card, tmp_path
):
    world = make_game(GAME | {"assets/a.wav": sound.wav(sound.sine(1000, 12, 44_100), 44_100)}).new_world()
    world.spawn(sound={"clip": "a", "loop": True, "time": 10})
    loop, pipe = cellengine.Loop(world), Pipe(tmp_path / "card")
    card(pipe.path)
    interval = sys.getswitchinterval()
    with speakers(world):
        try:
            loop.advance(0.02)
            pipe.take(0.5)
            sys.setswitchinterval(100)  # No other Python thread runs until this one lets it.
            heard = sound.Heard(pipe.take(3, read_holding_the_gil))
            sys.setswitchinterval(interval)
            assert (
                heard.level(1000, 0, 3) == pytest.approx(0.25, abs=1e-3) and heard.impurity(1000, 0, 3) < 1e-4
            )

            for loop.paused, level in (True, 0), (False, 0.25):
                loop.advance(0)
                assert sound.Heard(pipe.take(0.7)).peak(0.5, 0.7) == pytest.approx(level, abs=1e-3)
        finally:
            sys.setswitchinterval(interval)
            threading.Timer(0.05, pipe.close).start()


def test_the_game_goes_on_with_no_device_and_takes_up_one_that_comes(
    make_game, sound, clips, card, tmp_path, wait_for, capfd, monkeypatch
):
    game = make_game(GAME | clips)
    world, silent = game.new_world(), game.new_world()
    for each in world, silent:
        each.spawn(sound={"clip": "ramp"})
    loop = cellengine.Loop(world)
    with speakers(world) as playback:
        for number in 1, 2:
            assert not playback.audible
            world.emit("play_sound", clip="t500")  # Nobody hears it, now or later.
            loop.run(60)
            pipe = Pipe(tmp_path / f"card{number}")
            card(pipe.path)
            try:
                wait_for(lambda: playback.audible)
                loop.advance(0)
                loop.step()
                heard = pipe.take(0.7)[:, 0]
                (tmp_path / "asound.conf").write_text("")
                with monkeypatch.context() as patch:
                    patch.setattr(device, "_STALL", 0.04)
                    wait_for(lambda: not playback.audible)
            finally:
                pipe.close()
            start = np.flatnonzero(heard[4800:])[0] + 4800
            assert heard[start + 480] == pytest.approx(world.tick / 60 / 5, abs=0.005)
            assert (np.diff(heard[start + 480 :]) > -1e-4).all()
    silent.step(world.tick)
    assert world.hash() == silent.hash() and capfd.readouterr().err == ""
