"""Makes every sound that the examples use: python examples/make_sounds.py [FOLDER]. It needs oggenc."""

import sys
from pathlib import Path

import numpy as np
from roguelike_sounds import roguelike
from sound_making import (
    Sound,
    bell,
    chain,
    decay,
    drum,
    echo,
    envelope,
    layer,
    looped,
    noise,
    pluck,
    pulse,
    saw,
    sequence,
    sine,
    square,
    times,
    triangle,
    write,
)

Files = dict[str, tuple[Sound, float]]
"""For each file, its sound and the height of its peak, which sets how loud it is beside the others."""


def menus() -> Files:
    return {
        "menu_move.wav": (triangle("A5", 0.06) * decay(0.06, 3), 0.22),
        "menu_back.wav": (chain(triangle("B5", 0.05), triangle("E5", 0.12) * decay(0.12, 4)), 0.28),
        "menu_press.wav": (chain(triangle("E5", 0.05), triangle("B5", 0.16) * decay(0.16, 4)), 0.32),
    }


def lead(note: str, seconds: float) -> Sound:
    held = seconds * 0.92
    return pulse(note, held, vibrato=0.15) * (0.55 * envelope(held, 0.006, 0.04) + 0.45 * decay(held))


def bass(note: str, seconds: float) -> Sound:
    return triangle(note, seconds * 0.85) * envelope(seconds * 0.85, 0.004, 0.03)


def meadow_tunes() -> tuple[Sound, Sound]:
    """Sixteen bars in C major at 132 beats a minute, and eight for the title. A step is a quaver."""
    step = 60 / 132 / 2
    melody = """
        E5 -  G5 E5 C5 -  D5 E5 | A4 -  C5 E5 A5 -  G5 E5 | F5 -  A5 F5 C5 -  D5 F5 | G5 -  -  D5 B4 -  .  .
        E5 -  G5 E5 C6 -  B5 G5 | A5 -  E5 C5 E5 -  G5 A5 | F5 -  D5 F5 G5 -  B4 D5 | C5 -  -  -  .  .  C5 E5
        A5 -  -  G5 F5 -  C5 -  | B5 -  -  A5 G5 -  D5 -  | G5 -  B5 G5 E5 -  B4 D5 | C5 -  E5 -  A5 -  .  .
        D5 F5 A5 -  C6 -  A5 F5 | E5 G5 C6 -  G5 -  E5 C5 | D5 -  F5 A5 G5 -  F5 D5 | B4 -  D5 -  G4 -  .  .
    """
    chords = {
        "C": ("C3", "G2", "E4+G4+C4"),
        "Am": ("A2", "E2", "E4+A3+C4"),
        "F": ("F2", "C3", "F4+A3+C4"),
        "G": ("G2", "D3", "D4+G4+B3"),
        "Em": ("E2", "B2", "E4+G4+B3"),
        "Dm": ("D3", "A2", "D4+F4+A3"),
    }
    bars = [
        chords[name]
        for name in ("C", "Am", "F", "G", "C", "Am", "G", "C", "F", "G", "Em", "Am", "Dm", "C", "Dm", "G")
    ]
    low = " ".join(f"{root} - . {root} {fifth} - {root} ." for root, fifth, _ in bars)
    strums = " ".join(f". . {chord} - . {chord} {chord} -" for _, _, chord in bars)
    beat = ("k h s h k k s h " * 3 + "k h s h k s s s ") * 4
    tracks = (
        0.45 * echo(sequence(melody, lead, step), 3 * step, 0.22),
        0.5 * sequence(low, bass, step),
        0.13 * sequence(strums, pluck, step),
        0.45 * sequence(beat, drum, step),
    )
    half, slow = " ".join(melody.replace("|", "").split()[:64]), 1.25 * step
    roots = " ".join(f"{root} - {chord} - {fifth} - {chord} -" for root, fifth, chord in bars[:8])
    title = layer(sequence(half, keys, slow), 0.5 * sequence(roots, harp, slow))
    return looped(title, 64 * slow), looped(layer(*tracks), len(bars) * 8 * step)


def platformer() -> Files:
    thud = layer(sine((240, 70, 50), 0.16) * decay(0.16, 3), 0.5 * noise(0.07, 200, 2500) * decay(0.07))
    ouch = layer(saw((520, 340, 380, 110), 0.36) * decay(0.36, 2), 0.5 * noise(0.14, 400, 4000) * decay(0.14))
    chime = sequence("G5 C6 E6 G6", lambda note, _: bell(note, 0.5, 2, 1), 0.07)
    fanfare = layer(
        sequence("C5 E5 G5 C6 - G5 A5 - B5 - C6 - - - - -", lead, 0.1),
        0.4 * sequence(". . . E4+G4 - - F4+A4 - G4+B4 - E4+G4+C5 - - - - -", pluck, 0.1),
        0.8 * sequence("C3 - - - - - F2 - G2 - C3 - - - - -", bass, 0.1),
    )
    title, tune = meadow_tunes()
    return menus() | {
        "jump.wav": (square((260, 420, 640), 0.17) * decay(0.17, 2), 0.25),
        "coin.wav": (chain(pulse("G5", 0.05), pulse("D6", 0.05), pulse("G6", 0.24) * decay(0.24, 4)), 0.26),
        "stomp.wav": (thud, 0.6),
        "hurt.wav": (ouch, 0.5),
        "checkpoint.ogg": (chime, 0.4),
        "goal.ogg": (fanfare, 0.5),
        "title.ogg": (title, 0.4),
        "tune.ogg": (tune, 0.4),
    }


def pad(note: str, seconds: float) -> Sound:
    return (saw(note, seconds + 0.3) * 0.3 + triangle(note, seconds + 0.3)) * envelope(
        seconds + 0.3, 0.4, 0.6
    )


def keys(note: str, seconds: float) -> Sound:
    return bell(note, seconds + 0.9, 2, 0.9)


def harp(note: str, seconds: float) -> Sound:
    return pluck(note, seconds + 0.7)


def flute(note: str, seconds: float) -> Sound:
    return (sine(note, seconds, vibrato=0.15) + triangle(note, seconds, vibrato=0.15)) * envelope(
        seconds, 0.04, 0.1
    )


def station_tunes() -> tuple[Sound, Sound]:
    """The title's and the battle's, on the same chords in A minor. A step is a semiquaver."""
    chords = [
        ("A2", "A3", "C4", "E4"),
        ("F2", "A3", "C4", "F4"),
        ("D2", "A3", "D4", "F4"),
        ("E2", "G#3", "B3", "E4"),
    ]
    ripple = " ".join(f"{a} {b} {c} {b} " * 4 for _, a, b, c in chords)
    held = " ".join("+".join(chord) + " -" * 15 for chord in chords)
    slow, step = 60 / 76 / 4, 60 / 140 / 4
    title = layer(
        0.25 * sequence(held, pad, slow),
        0.25 * echo(sequence(ripple, pluck, slow), 3 * slow, 0.4),
        0.5 * echo(sequence("E5 - . A4 | C5 - . A4 | D5 - F5 - | E5 - B4 -", keys, 4 * slow), 3 * slow),
    )
    melody = """
        .  .  .  .  .  .  .  .  | .  .  .  .  .  .  .  .  | .  .  .  .  .  .  .  .  | .  .  .  .  .  .  .  .
        A4 -  -  E5 -  -  D5 C5 | C5 -  -  A4 -  -  .  .  | D5 -  -  F5 -  -  E5 D5 | E5 -  -  -  B4 -  .  .
        A5 -  -  E5 -  -  A5 B5 | C6 -  -  A5 -  -  F5 -  | A5 -  F5 -  D5 -  F5 -  | E5 -  -  -  G#5 - B5 -
    """
    low = " ".join(f"{root} . {root} {root} " * 4 for root, *_ in chords)
    beat = "k . h . s . h k . k h . s . h h " * 3 + "k . h . s . h k . k s . s . s s "
    battle = layer(
        0.3 * echo(sequence(melody, lead, 2 * step), 3 * step, 0.25),
        0.5 * sequence(f"{low} " * 3, lambda note, seconds: saw(note, seconds) * decay(seconds, 1.5), step),
        0.2 * echo(sequence(f"{ripple} " * 3, pluck, step), 3 * step),
        0.55 * sequence(beat * 3, drum, step),
    )
    return looped(title, 64 * slow), looped(battle, 192 * step)


def shooter() -> Files:
    def zap(pitches: tuple[float, ...], seconds: float, hiss: float) -> Sound:
        return (pulse(pitches, seconds) + hiss * noise(seconds, 500, 6000)) * decay(seconds, 3)

    def boom(seconds: float, high: float) -> Sound:
        return (noise(seconds, 40, high) + 0.6 * sine((160, 60, 40, 35), seconds)) * decay(seconds, 4)

    title, battle = station_tunes()
    return menus() | {
        "blaster.wav": (zap((1300, 500, 260), 0.11, 0.2), 0.16),
        "scatter.wav": (zap((600, 180, 90), 0.22, 2.5), 0.36),
        "lance.wav": (zap((2400, 700, 300, 110), 0.4, 0.5), 0.34),
        "sting.wav": (saw((900, 1500), 0.07) * decay(0.07, 2), 0.12),
        "bolt.wav": (zap((380, 520, 200), 0.16, 0.1), 0.16),
        "ring.wav": (bell(130, 0.4, 1.41, 5), 0.26),
        "hit.wav": (noise(0.05, 900, 5000) * decay(0.05), 0.2),
        "hurt.wav": (zap((220, 140, 70), 0.2, 1), 0.45),
        "pop.wav": (boom(0.3, 2200), 0.42),
        "blast.ogg": (boom(1.1, 900), 0.7),
        "pickup.wav": (sequence("A4 E5 A5", lambda note, _: bell(note, 0.2, 2, 1), 0.05), 0.3),
        "won.ogg": (echo(sequence("A4 C#5 E5 A5 - E5 A5+E5+C#5 - - - - -", lead, 0.12), 0.24), 0.45),
        "lost.ogg": (echo(sequence("E5 - C5 - B4 - A4+E4+A3 - - - - -", lead, 0.16), 0.32), 0.4),
        "title.ogg": (title, 0.4),
        "battle.ogg": (battle, 0.4),
    }


def isle_tunes() -> tuple[Sound, Sound]:
    """A waltz in G major, and for the title its harp with the surf. A step is a quaver."""
    step = 60 / 104 / 2
    melody = """
        B4 -  -  -  D5 -  | G5 -  -  F#5 E5 - | E5 -  -  D5 C5 -  | D5 -  -  -  .  .
        B4 -  -  -  D5 -  | E5 -  G5 -  B5 -  | A5 -  -  G5 F#5 - | G5 -  -  -  .  .
        E5 -  -  -  G5 -  | D5 -  -  -  B4 -  | C5 -  -  B4 A4 -  | B4 -  -  -  G4 -
        E5 -  -  F#5 G5 - | D5 -  B4 -  G4 -  | A4 -  -  -  F#4 - | G4 -  -  -  .  .
    """
    chords = {
        "G": "G2 D3 G3 B3 D4 B3",
        "Em": "E2 B2 G3 B3 E4 B3",
        "C": "C3 G3 C4 E4 G4 E4",
        "D": "D3 A3 D4 F#4 A4 F#4",
        "Am": "A2 E3 A3 C4 E4 C4",
    }
    bars = ("G", "Em", "C", "D", "G", "Em", "D", "G", "C", "G", "Am", "Em", "C", "G", "D", "G")
    strings = [" ".join(chords[name] for name in part) for part in (bars, bars[:8])]
    tune = layer(
        0.22 * echo(sequence(melody, flute, step), 2 * step, 0.2), 0.3 * sequence(strings[0], harp, step)
    )
    surf = noise(48 * step, 200, 1800) * (1.2 + np.sin(np.pi * times(48 * step) / (6 * step)))
    chimes = sequence("B5 G5 E5 F#5 D5 B5 A5 G5", keys, 6 * step)
    title = layer(0.3 * sequence(strings[1], harp, step), 0.25 * echo(chimes, 2 * step), 0.04 * surf)
    return looped(title, 48 * step), looped(tune, 96 * step)


def colony() -> Files:
    knock = layer(sine((420, 300), 0.09) * decay(0.09), 0.6 * noise(0.04, 500, 3000) * decay(0.04))
    clink = layer(bell(1900, 0.12, 1.47, 1.2), 0.7 * noise(0.03, 2000, 8000) * decay(0.03))
    thump = layer(sine((190, 80), 0.14) * decay(0.14, 4), 0.4 * noise(0.1, 150, 1400) * decay(0.1))
    title, isle = isle_tunes()
    return menus() | {
        "wood.wav": (knock, 0.3),
        "stone.wav": (clink, 0.18),
        "place.wav": (thump, 0.5),
        "notice.wav": (sequence("D4 G3", lambda note, _: bell(note, 0.25, 2, 1), 0.1), 0.35),
        "built.ogg": (sequence("G5 B5 D6", keys, 0.08), 0.35),
        "won.ogg": (sequence("G4 B4 D5 G5 - D5 G5+B5+D5 - - -", keys, 0.14), 0.5),
        "title.ogg": (title, 0.36),
        "isle.ogg": (isle, 0.32),
    }


def maze() -> Files:
    return menus() | {
        "gem.wav": (sequence("E6 B6", lambda note, _: bell(note, 0.2, 2, 1), 0.06), 0.3),
        "caught.wav": (saw((440, 330, 110), 0.4) * decay(0.4, 2), 0.4),
    }


GAMES = {
    "platformer": platformer,
    "roguelike": roguelike,
    "shooter": shooter,
    "colony": colony,
    "../cellengine/tools/new/templates/maze": maze,
}


def main(folder: Path) -> None:
    for game, make in GAMES.items():
        for name, (sound, peak) in make().items():
            write(folder / game / "assets" / "sounds" / name, sound, peak)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
