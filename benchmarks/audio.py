"""The mixer beside the plainest one in numpy, and what a tick with a thousand hits costs the game."""

import wave
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import cellengine
from benchmarks.harness import Row, Timed, faster, race, require
from cellengine.addons.audio import RATE
from cellengine.addons.audio.mixer import Mixer, Voice

VOICES, PERIOD, FILE_RATE, HITS = 64, 480, 44_100, 1000


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "assets").mkdir()
        (folder / "game.yaml").write_text("name: sounds\nplugins: [audio]\n")
        tone = np.rint(np.sin(2 * np.pi * 100 * np.arange(FILE_RATE) / FILE_RATE) * 16_000)
        with wave.open(str(folder / "assets" / "tone.wav"), "wb") as file:
            file.setparams((1, 2, FILE_RATE, 0, "NONE", ""))
            file.writeframes(tone.astype("<i2").tobytes())
        game = cellengine.load(folder)
        yield _mixing(game.assets.read("tone"))
        yield _hits(game.new_world(), folder / "heard.wav")


def _mixing(file: Any) -> Row:
    """The peer interpolates along a straight line, where the mixer filters 32 frames or more."""
    mixer, pitches, gain = Mixer(VOICES), np.linspace(0.7, 1.4, VOICES), 1 / VOICES
    for pitch in pitches.tolist():
        voice = Voice(file, "effects", (False, 0, False, gain), pitch, gain, gain)
        voice.loop_start = 0
        mixer.start(voice)
    mixer.send(lambda bus: 1.0)
    samples, mixed = np.concatenate([file.samples, file.samples[:1]]), 0

    def in_numpy() -> Any:
        nonlocal mixed
        at = np.outer(pitches * FILE_RATE / RATE, mixed + np.arange(PERIOD)) % file.frames
        whole, mixed = at.astype(np.int64), mixed + PERIOD
        low, high = samples.take(whole, axis=0), samples.take(whole + 1, axis=0)
        return (low + (high - low) * (at - whole).astype(np.float32)[..., None]).sum(axis=0) * gain

    ours, peer = race(Timed(lambda: mixer.render(PERIOD), 10), Timed(in_numpy, 10))
    late = 64  # The limiter's delay.
    require(np.abs(mixer.render(PERIOD)[late:] - in_numpy()[:-late]).max() < 1e-3, "both sides mix the same")
    return faster(f"mixing 10 ms of {VOICES} resampled voices", ours, peer, "numpy, with no filter", 1)


def _hits(world: Any, path: Path) -> Row:
    rng = np.random.default_rng(1)
    places = {axis: rng.uniform(-600, 600, HITS) for axis in "xy"}

    def tick() -> None:
        world.emit("play_sound", clip="tone", variation=0.1, **places)
        world.step()

    with world.audio.record(path):
        (ours,) = race(Timed(tick, 10))
    name = f"a tick with {HITS:,} placed hits, and the mixing of its sound"
    return Row(name, ours, 1000 / 60, "the tick's own length", "ms")
