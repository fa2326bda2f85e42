"""A small synthesizer, with which make_sounds.py makes the examples' effects and music.

A sound is an array of samples. Multiply one by an envelope or a number, and `layer` or `chain` several:

    coin = chain(square("B5", 0.07), square("E6", 0.3) * decay(0.3))
    write(Path("coin.wav"), coin)
"""

import functools
import re
import subprocess
import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RATE = 32_000
Sound = NDArray[np.float64]
Pitch = float | str | tuple[float | str, ...]
"""Hertz, a note such as "C#4" or "Bb2", or a tuple of those to glide through."""
Instrument = Callable[[str, float], Sound]
"""Makes a note of a name, held for some seconds. It may ring on for longer."""


def times(seconds: float) -> Sound:
    return np.arange(round(seconds * RATE)) / RATE


def hertz(pitch: float | str) -> float:
    if not isinstance(pitch, str):
        return pitch
    if not (note := re.fullmatch(r"([A-G])([#b]?)(\d)", pitch)):
        raise ValueError(f'"{pitch}" is not a note such as C4, F#3 or Bb5')
    semitone = "C.D.EF.G.A.B".index(note[1]) + {"#": 1, "b": -1, "": 0}[note[2]] + 12 * int(note[3])
    return 440 * 2 ** ((semitone - 57) / 12)


# Timbres


def tone(pitch: Pitch, seconds: float, harmonic: Callable[[int], float], vibrato: float = 0) -> Sound:
    """A sum of harmonics, each as strong as `harmonic(number)`. `vibrato` is in semitones."""
    t, stops = times(seconds), [hertz(each) for each in (pitch if isinstance(pitch, tuple) else (pitch,))]
    octaves = np.interp(t, np.linspace(0, seconds, len(stops)), np.log2(stops))
    frequency = 2 ** (octaves + vibrato / 12 * np.sin(2 * np.pi * 5.5 * t) * np.minimum(t / 0.3, 1))
    phase, sound = 2 * np.pi * np.cumsum(frequency) / RATE, np.zeros(len(t))
    for number in range(1, min(int(9000 / min(stops)), 24) + 2):
        if strength := harmonic(number):  # High ones fade out, so nothing is shrill or aliases.
            sound += strength * np.sin(number * phase) * np.clip(1.5 - number * frequency / 7000, 0, 1)
    return sound * envelope(seconds, 0.002, 0.005)


sine = functools.partial(tone, harmonic=lambda n: float(n == 1))
triangle = functools.partial(tone, harmonic=lambda n: (0, 1, 0, -1)[n % 4] / n**2)
square = functools.partial(tone, harmonic=lambda n: n % 2 / n)
pulse = functools.partial(tone, harmonic=lambda n: np.sin(np.pi * n / 4) / n)
saw = functools.partial(tone, harmonic=lambda n: 0.7 / n)


def bell(pitch: float | str, seconds: float, ratio: float = 3.5, brightness: float = 1.5) -> Sound:
    """Struck metal. With a whole `ratio` it is an electric piano."""
    phase, fading = 2 * np.pi * hertz(pitch) * times(seconds), decay(seconds)
    return np.sin(phase + brightness * fading * np.sin(ratio * phase)) * fading


def pluck(pitch: float | str, seconds: float) -> Sound:
    """A string, whose higher harmonics die sooner."""
    t, base = times(seconds), hertz(pitch)
    numbers = np.arange(1, min(int(8000 / base), 12) + 1)[:, None]
    partials = np.sin(2 * np.pi * base * numbers * t) * np.exp(-2 * numbers * t / seconds) / numbers**1.3
    return partials.sum(axis=0) * envelope(seconds, 0.002, seconds / 3)


def noise(seconds: float, low: float = 20, high: float = 12_000, seed: int = 0) -> Sound:
    """Noise between two frequencies. It loops without a seam, as wind or an engine must."""
    count = len(times(seconds))
    frequency = np.maximum(np.fft.rfftfreq(count, 1 / RATE), 1e-3)
    shape = 1 / np.sqrt((1 + (low / frequency) ** 4) * (1 + (frequency / high) ** 4))
    sound = np.fft.irfft(np.fft.rfft(np.random.default_rng(seed).uniform(-1, 1, count)) * shape, count)
    return sound / np.abs(sound).max()


def drum(name: str, seconds: float = 0) -> Sound:
    """An instrument whose notes are k, s and h: the kick, the snare and the hi-hat."""
    if name == "k":
        return sine((150, 60, 48, 45), 0.18) * decay(0.18, 3)
    if name == "s":
        return layer(
            0.7 * noise(0.16, 900, 7000) * decay(0.16), 0.35 * triangle((220, 160), 0.08) * decay(0.08)
        )
    if name == "h":
        return 0.3 * noise(0.05, 6500) * decay(0.05)
    raise ValueError(f'the drums are k, s and h, not "{name}"')


# Envelopes and effects


def envelope(seconds: float, attack: float = 0.005, release: float = 0.05) -> Sound:
    """Up, level, and down again."""
    t = times(seconds)
    return np.clip(np.minimum(t / attack, t[::-1] / release), 0, 1)


def decay(seconds: float, speed: float = 5) -> Sound:
    """A strike that dies away."""
    return np.exp(-speed * times(seconds) / seconds) * envelope(seconds, 0.002, seconds / 8)


def delayed(sound: Sound, seconds: float) -> Sound:
    return np.concatenate([times(seconds) * 0, sound])


def layer(*sounds: Sound) -> Sound:
    """All at once."""
    mixed = np.zeros(max(map(len, sounds)))
    for sound in sounds:
        mixed[: len(sound)] += sound
    return mixed


def chain(*sounds: Sound) -> Sound:
    """One after another."""
    return np.concatenate(sounds)


def echo(sound: Sound, seconds: float, level: float = 0.3) -> Sound:
    return layer(*(level**repeat * delayed(sound, repeat * seconds) for repeat in range(4)))


# Music


def sequence(notes: str, instrument: Instrument, step: float) -> Sound:
    """Each word but "|" lasts `step` seconds: a note, a chord as C4+E4+G4, "-" to hold, or "." to rest."""
    words, make = notes.replace("|", " ").split(), functools.cache(instrument)
    ringing = []
    for start, word in enumerate(words):
        if word not in ("-", "."):
            steps = next(n for n, later in enumerate([*words[start + 1 :], "."], 1) if later != "-")
            ringing += [(round(start * step * RATE), make(name, steps * step)) for name in word.split("+")]
    track = np.zeros(max([len(times(len(words) * step)), *(at + len(note) for at, note in ringing)]))
    for at, note in ringing:
        track[at : at + len(note)] += note
    return track


def looped(sound: Sound, seconds: float) -> Sound:
    """Exactly so long. What rings on past the end is added to the start, so it loops without a seam."""
    count = len(times(seconds))
    return np.pad(sound, (0, -len(sound) % count)).reshape(-1, count).sum(axis=0)


def write(path: Path, sound: Sound, peak: float = 0.5) -> None:
    """Write a .wav, or for music an .ogg, which needs oggenc. Its highest sample is `peak`."""
    data = np.rint(sound * (peak * 32767 / np.abs(sound).max())).astype("<i2").tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".ogg":
        raw = ["--raw", "--raw-chan=1", f"--raw-rate={RATE}"]
        subprocess.run(
            ["oggenc", "-Q", "-q3", "--serial=1", *raw, "-o", str(path), "-"], input=data, check=True
        )
        return
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(data)
