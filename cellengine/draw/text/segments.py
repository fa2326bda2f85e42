"""Cuts a line of Unicode into the pieces that are drawn one by one, and puts them in order."""

import unicodedata

_LONGEST_PIECE = 32
_RIGHT_TO_LEFT = ("R", "AL")
# Arabic and its kin, the scripts of India, Thai, Lao, Tibetan, Myanmar, Khmer and Mongolian.
_JOINED = ((0x0600, 0x109F), (0x1780, 0x18AF))
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
_MIRRORED = dict(zip("()[]{}<>«»", ")(][}{><»«", strict=True))


def split_lines(text: str) -> list[str]:
    """Split a text into lines. A break at the very end starts an empty line, as it does in an editor."""
    lines = (unicodedata.normalize("NFC", text).expandtabs(4) + ".").splitlines()
    lines[-1] = lines[-1][:-1]
    return lines


def split_pieces(line: str, shapes: bool) -> list[str]:
    """Split a line into characters, each with its combining marks. With `shapes`, words of joining scripts
    stay whole.
    """
    if line.isascii():
        return [character for character in line if character.isprintable()]
    pieces: list[str] = []
    joining = False
    for character in line:
        kind = unicodedata.category(character)
        if joining and character in _JOINERS and len(pieces[-1]) < _LONGEST_PIECE:
            pieces[-1] += character
        elif kind not in ("Cc", "Cf") and not "\ufe00" <= character <= "\ufe0f":
            joins = shapes and kind[0] in "LM" and any(low <= ord(character) <= high for low, high in _JOINED)
            if pieces and (kind[0] == "M" or (joins and joining)) and len(pieces[-1]) < _LONGEST_PIECE:
                pieces[-1] += character
            else:
                pieces.append("\N{REPLACEMENT CHARACTER}" if kind == "Cs" else character)
            joining = joins
    return pieces


def runs_leftward(pieces: list[str]) -> bool:
    """Whether a paragraph reads from right to left, which its first letter decides."""
    kinds = (unicodedata.bidirectional(piece[0]) for piece in pieces)
    return next((kind for kind in kinds if kind in ("L", *_RIGHT_TO_LEFT)), "L") != "L"


def visual_order(pieces: list[str], leftward: bool) -> list[str]:
    """Reorder pieces from left to right on screen, by Unicode's bidirectional algorithm without explicit
    controls.
    """
    kinds = [unicodedata.bidirectional(piece[0]) for piece in pieces]
    if not leftward and set(kinds).isdisjoint(_RIGHT_TO_LEFT):
        return pieces
    levels = _levels(kinds, leftward)
    shown = [_MIRRORED.get(p, p) if level % 2 else p for p, level in zip(pieces, levels, strict=True)]
    for lowest in (2, 1):
        start = 0
        for end, level in enumerate([*levels, 0]):
            if level < lowest:
                shown[start:end] = shown[start:end][::-1]
                start = end + 1
    return shown


def _levels(kinds: list[str], leftward: bool) -> list[int]:
    """Each piece's bidi embedding level. Odd levels run right to left, and level 2 runs left to right inside
    them.
    """
    levels: list[int] = []
    sides: list[bool | None] = []
    side = leftward
    for index, kind in enumerate(kinds):
        before, after = kinds[index - 1] if index else "", kinds[index + 1] if index + 1 < len(kinds) else ""
        in_number = (kind in ("CS", "ES") and before == after == "EN") or (
            kind == "ET" and "EN" in (before, after)
        )
        letter, number = kind in ("L", *_RIGHT_TO_LEFT), kind in ("EN", "AN") or in_number
        side = kind != "L" if letter else side
        sides.append(side if letter or number else None)
        levels.append(1 if letter and side else 2 if side or leftward else 0)
    start, side = 0, leftward
    for end, following in enumerate([*sides, leftward]):
        if following is not None:
            # Neutral characters take their neighbours' direction if those agree, and otherwise the
            # paragraph's.
            between = side if side == following else leftward
            levels[start:end] = [1 if between else 2 * leftward] * (end - start)
            start, side = end + 1, following
    return levels
