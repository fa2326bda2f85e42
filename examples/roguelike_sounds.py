"""The roguelike's effects and music, which make_sounds.py writes."""

from sound_making import (
    Sound,
    bell,
    chain,
    decay,
    delayed,
    drum,
    echo,
    envelope,
    layer,
    looped,
    noise,
    pluck,
    saw,
    sequence,
    sine,
    triangle,
)


def drone(note: str, seconds: float) -> Sound:
    return triangle(note, seconds + 0.6) * envelope(seconds + 0.6, 0.7, 0.9)


def harp(note: str, seconds: float) -> Sound:
    return pluck(note, 1.1)


def chime(note: str, seconds: float) -> Sound:
    return bell(note, seconds + 0.6, 2, 0.8)


def tune(chords: list[str], melody: str, step: float, beat: str = ".") -> Sound:
    """A bar of eight steps for each chord, whose notes the harp climbs and comes down."""
    notes = [chord.split() for chord in chords]
    tracks = (
        0.4 * sequence(" ".join(f"{a} - - - - - - -" for a, *_ in notes), drone, step),
        0.2 * sequence(" ".join(f"{b} {c} {d} {c} {b} {c} {d} {c}" for _, b, c, d in notes), harp, step),
        0.35 * echo(sequence(melody, chime, step), 3 * step, 0.35),
        0.5 * sequence(f"{beat} " * len(chords), drum, step),
    )
    return looped(layer(*tracks), len(chords) * 8 * step)


def roguelike() -> dict[str, tuple[Sound, float]]:
    dm, bb, gm, a, eb = "D2 D3 A3 F4", "Bb1 D3 Bb3 F4", "G2 D3 Bb3 G4", "A2 C#3 A3 E4", "Eb2 Eb3 Bb3 G4"
    depths = """
        A4 -  -  -  D5 -  E5 -  | F5 -  -  -  D5 -  -  -  | G5 -  -  F5 E5 -  D5 -  | E5 -  -  -  .  .  .  .
        A5 -  -  -  F5 -  E5 -  | D5 -  -  -  F5 -  -  -  | Bb4 - D5 -  G5 -  F5 -  | E5 -  -  -  C#5 - -  -
    """
    forge = """
        D5 -  .  D5 F5 -  A5 -  | G5 -  -  -  Eb5 - -  -  | D5 -  .  D5 F5 -  A5 -  | C#5 - -  -  E5 -  -  -
        F5 -  .  F5 Bb5 - A5 -  | G5 -  -  -  D5 -  -  -  | Eb5 - G5 -  Bb5 - G5 -  | A5 -  -  -  A4 -  -  -
    """
    step = layer(noise(0.06, 150, 900) * decay(0.06), sine((130, 80), 0.06) * decay(0.06))
    blow = layer(noise(0.12, 700, 6000) * decay(0.12), sine((200, 70), 0.14) * decay(0.14, 3))
    gulp = sine((220, 480), 0.08) * envelope(0.08, 0.01, 0.04)
    return {
        "focus.wav": (pluck("A4", 0.08), 0.15),
        "press.wav": (sequence("D4 A4", lambda note, _: pluck(note, 0.18), 0.05), 0.3),
        "step.wav": (step, 0.14),
        "hit.wav": (blow, 0.45),
        "slain.ogg": (layer(blow, 0.6 * saw((330, 60), 0.35) * decay(0.35, 3)), 0.5),
        "hurt.wav": (layer(saw((240, 110), 0.2) * decay(0.2, 3), 0.6 * blow), 0.5),
        "equip.wav": (layer(bell(740, 0.22, 1.41, 3), 0.5 * noise(0.06, 2000) * decay(0.06)), 0.3),
        "gold.ogg": (sequence("A6 E7 A6", lambda note, _: bell(note, 0.2), 0.05), 0.22),
        "found.ogg": (sequence("D5 F5 A5", chime, 0.07), 0.3),
        "drink.ogg": (chain(gulp, delayed(gulp, 0.04), delayed(chime("A5", 0), 0.04)), 0.35),
        "fire.ogg": (noise(0.9, 80, 2200) * envelope(0.9, 0.08, 0.75), 0.6),
        "stairs.ogg": (echo(chain(*(delayed(step * 0.8**n, 0.09) for n in range(5))), 0.21, 0.4), 0.45),
        "level.ogg": (sequence("D5 F#5 A5 D6 -", chime, 0.09), 0.4),
        "won.ogg": (sequence("D4 A4 D5 F#5 - E5 F#5 D4+A4+F#5+A5 - - - - - -", chime, 0.16), 0.5),
        "dead.ogg": (sequence("A4 - F4 - E4 - D3+D4 - - - - -", chime, 0.17), 0.45),
        "depths.ogg": (tune([dm, bb, gm, a] * 2, depths, 0.4), 0.35),
        "forge.ogg": (tune([dm, eb, dm, a, bb, gm, eb, a], forge, 0.26, "k . h k s . h h"), 0.4),
    }
