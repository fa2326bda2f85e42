"""Sound files of our own making, and ways to measure what a game plays."""

import struct
import wave
from types import SimpleNamespace

import numpy as np
import pytest

RATE = 48_000


def sine(hertz, seconds, rate=RATE, level=0.25):
    return level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def wav(samples, rate=RATE, bits=16, floats=False):
    """The bytes of a WAV file. `samples` has a column for each channel, or is flat."""
    channels, width = 1 if samples.ndim == 1 else samples.shape[1], bits // 8
    if floats:
        data = samples.astype(f"<f{width}").tobytes()
    else:
        whole = np.rint(samples.ravel() * 2 ** (bits - 1)).astype("<i8") + 128 * (bits == 8)
        data = whole.view(np.uint8).reshape(-1, 8)[:, :width].tobytes()
    form = struct.pack(
        "<HHIIHH", 3 if floats else 1, channels, rate, rate * channels * width, channels * width, bits
    )
    body = b"WAVEfmt " + struct.pack("<I", 16) + form + b"data" + struct.pack("<I", len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


class Heard:
    """Stereo samples at 48 kHz. Times are in seconds."""

    def __init__(self, samples):
        self.samples = samples

    @classmethod
    def read(cls, path):
        with wave.open(str(path)) as file:
            assert file.getparams()[:3] == (2, 2, RATE)
            return cls(np.frombuffer(file.readframes(-1 % 2**31), "<i2").reshape(-1, 2) / 32768)

    def between(self, start, end):
        assert round(end * RATE) <= len(self.samples)
        return self.samples[round(start * RATE) : round(end * RATE)]

    def peak(self, start, end):
        return np.abs(self.between(start, end)).max()

    def levels(self, hertz, start, end):
        """The amplitude of one frequency, on the left and on the right."""
        part = self.between(start, end)
        window = np.hanning(len(part))
        return (
            np.abs(window * np.exp(2j * np.pi * hertz * np.arange(len(part)) / RATE) @ part)
            * 2
            / window.sum()
        )

    def level(self, hertz, start, end):
        return self.levels(hertz, start, end).mean()

    def impurity(self, hertz, start, end):
        """The highest sample that is left once a steady sine is taken away. A gap or a jump leaves much."""
        part = self.between(start, end)[:, 0]
        phase = 2 * np.pi * hertz * np.arange(len(part)) / RATE
        basis = np.stack([np.sin(phase), np.cos(phase)], axis=1)
        return np.abs(part - basis @ np.linalg.lstsq(basis, part)[0]).max()

    def steepest(self):
        return np.abs(np.diff(self.samples, axis=0, prepend=0)).max()


@pytest.fixture(scope="session")
def sound():
    return SimpleNamespace(sine=sine, wav=wav, Heard=Heard)


@pytest.fixture(scope="session")
def clips():
    """Tones of 0.25 that loop without a seam, a constant, and a ramp whose height tells the time."""
    tones = {f"assets/t{hertz}.wav": wav(sine(hertz, 1)) for hertz in (300, 500, 700, 1100)}
    return tones | {
        "assets/blip.wav": wav(sine(2000, 0.05)),
        "assets/flat.wav": wav(np.full(RATE // 2, 0.5)),
        "assets/ramp.wav": wav(np.arange(4 * RATE) / RATE / 5),
    }


@pytest.fixture
def listen(tmp_path):
    """Record a world for some ticks. `script` has a function to call before each of certain ticks."""

    def run(world, ticks, script=None, step=None):
        with world.audio.record(tmp_path / "heard.wav"):
            for tick in range(ticks):
                (script or {}).get(tick, lambda: None)()
                (step or world.step)()
        return Heard.read(tmp_path / "heard.wav")

    return run
