"""Derives the constants of the engine's maths functions. Run it to write maths/constants.py again."""

from pathlib import Path

import mpmath as mp

TARGET = Path(__file__).parents[3] / "cellengine/compiler/native/maths/constants.py"
HEAD = '''"""Written by tests/compiler/maths/derive_constants.py. A polynomial's constant term is first."""
'''


def pair(value):
    return float(value), float(value - float(value))


def pieces(value, *places):
    """Floats that add up to the value. Each but the last is a multiple of 2**-place."""
    found = []
    for place in places:
        found.append(float(mp.nint(value * 2**place) / 2**place))
        value -= found[-1]
    return (*found, float(value))


def fit(term, low, high, count):
    """The polynomial through the Chebyshev points of the power series whose nth coefficient is `term(n)`."""
    series = [mp.mpf(term(n)) for n in range(50)]
    nodes = [
        (high + low + (high - low) * mp.cospi(mp.mpf(2 * n + 1) / (2 * count))) / 2 for n in range(count)
    ]
    values = [sum(each * x**n for n, each in enumerate(series)) for x in nodes]
    return tuple(map(float, mp.lu_solve(mp.matrix([[x**n for n in range(count)] for x in nodes]), values)))


def constants():
    one, factorial = mp.mpf(1), mp.factorial
    # Each range is a little wider than the reduction gives.
    angle, power, ratio, slope = mp.mpf("0.617"), mp.mpf("0.347"), mp.mpf("0.0295"), mp.mpf("0.172")
    bits = int(mp.floor(2 / mp.pi * 2 ** (64 * 20)))
    return [
        ("HALF_PI", pair(mp.pi / 2), ""),
        ("LN_2", pair(mp.ln2), ""),
        ("LOG2_E", pair(1 / mp.ln2), ""),
        ("LOG10_E", pair(1 / mp.ln10), ""),
        ("THIRD", pair(one / 3), ""),
        ("MINUS_SIXTH", pair(-one / 6), ""),
        ("TWO_THIRDS", pair(2 * one / 3), ""),
        ("TWO_FIFTHS", pair(2 * one / 5), ""),
        (
            "HALF_PI_PIECES",
            pieces(mp.pi / 2, 29, 59, 89),
            "All but the last times a 23-bit number are exact.",
        ),
        ("QUARTER_PI_PIECES", pieces(mp.pi / 4, 50), "The first times 3 is exact."),
        ("LN_2_PIECES", pieces(mp.ln2, 42), "The first times any exponent is exact."),
        (
            "SIN",
            fit(lambda n: (-1) ** n / factorial(2 * n + 5), 0, angle, 6),
            "sin(x) = x - x**3 / 6 + x**5 * SIN(x**2), up to pi / 4.",
        ),
        (
            "COS",
            fit(lambda n: (-1) ** n / factorial(2 * n + 4), 0, angle, 6),
            "cos(x) = 1 - x**2 / 2 + x**4 * COS(x**2), up to pi / 4.",
        ),
        (
            "ATAN",
            fit(lambda n: -((-one) ** n) / (2 * n + 3), 0, slope, 12),
            "atan(x) = x + x**3 * ATAN(x**2), up to tan(pi / 8).",
        ),
        (
            "EXP",
            fit(lambda n: 1 / factorial(n + 3), -power, power, 11),
            "exp(x) = 1 + x + x**2 / 2 + x**3 * EXP(x), within log(2) / 2 of 0.",
        ),
        (
            "LOG",
            fit(lambda n: 2 * one / (2 * n + 3), 0, ratio, 8),
            "log((1 + x) / (1 - x)) = 2 * x + x**3 * LOG(x**2), up to 3 - sqrt(8).",
        ),
        (
            "LOG_TAIL",
            fit(lambda n: 2 * one / (2 * n + 7), 0, ratio, 8),
            "The same is 2 * x + 2 / 3 * x**3 + 2 / 5 * x**5 + x**7 * LOG_TAIL(x**2).",
        ),
        (
            "TWO_OVER_PI_WORDS",
            tuple(bits >> 64 * place & 2**64 - 1 for place in range(20, -1, -1)),
            "The whole part of 2 / pi, and then its fraction, 64 bits at a time.",
        ),
    ]


def source():
    lines = [HEAD]
    with mp.workprec(1400):
        for name, numbers, note in constants():
            texts = [repr(each) if isinstance(each, float) else f"0x{each:016X}" for each in numbers]
            items = (
                ", ".join(texts) if len(texts) == 2 else "".join(f"\n    {each}," for each in texts) + "\n"
            )
            lines += [f"{name} = ({items})", *([f'"""{note}"""'] if note else [])]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TARGET.write_text(source())
