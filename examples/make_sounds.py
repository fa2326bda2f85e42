"""Makes every sound that the examples use: python examples/make_sounds.py [FOLDER]. It needs oggenc."""

import sys
from pathlib import Path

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
    triangle,
    write,
)

Files = dict[str, tuple[Sound, float]]
"""For each file, its sound and the height of its peak, which sets how loud it is beside the others."""


def menus() -> Files:
    return {
        "menu_move.wav": (triangle("A5", 0.06) * decay(0.06, 3), 0.22),
        "menu_press.wav": (chain(triangle("E5", 0.05), triangle("B5", 0.16) * decay(0.16, 4)), 0.32),
    }


def lead(note: str, seconds: float) -> Sound:
    held = seconds * 0.92
    return pulse(note, held, vibrato=0.15) * (0.55 * envelope(held, 0.006, 0.04) + 0.45 * decay(held))


def bass(note: str, seconds: float) -> Sound:
    return triangle(note, seconds * 0.85) * envelope(seconds * 0.85, 0.004, 0.03)


def meadow_tune() -> Sound:
    """Sixteen bars in C major, at 132 beats a minute. A step is a quaver."""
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
    return looped(layer(*tracks), len(bars) * 8 * step)


def platformer() -> Files:
    thud = layer(sine((240, 70, 50), 0.16) * decay(0.16, 3), 0.5 * noise(0.07, 200, 2500) * decay(0.07))
    ouch = layer(saw((520, 340, 380, 110), 0.36) * decay(0.36, 2), 0.5 * noise(0.14, 400, 4000) * decay(0.14))
    chime = sequence("G5 C6 E6 G6", lambda note, _: bell(note, 0.5, 2, 1), 0.07)
    fanfare = layer(
        sequence("C5 E5 G5 C6 - G5 A5 - B5 - C6 - - - - -", lead, 0.1),
        0.4 * sequence(". . . E4+G4 - - F4+A4 - G4+B4 - E4+G4+C5 - - - - -", pluck, 0.1),
        0.8 * sequence("C3 - - - - - F2 - G2 - C3 - - - - -", bass, 0.1),
    )
    return menus() | {
        "jump.wav": (square((260, 420, 640), 0.17) * decay(0.17, 2), 0.25),
        "coin.wav": (chain(pulse("G5", 0.05), pulse("D6", 0.05), pulse("G6", 0.24) * decay(0.24, 4)), 0.26),
        "stomp.wav": (thud, 0.6),
        "hurt.wav": (ouch, 0.5),
        "checkpoint.wav": (chime, 0.4),
        "goal.wav": (fanfare, 0.5),
        "tune.ogg": (meadow_tune(), 0.4),
    }


GAMES = {"platformer": platformer}


def main(folder: Path) -> None:
    for game, make in GAMES.items():
        for name, (sound, peak) in make().items():
            write(folder / game / "assets" / "sounds" / name, sound, peak)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
