"""The functions of `numpy.random`, in the subset that compiles. They never run as Python.

Each draws the very numbers, in the very order, that numpy's `RandomState` does, which numpy never changes.
Whatever that would refuse, or treat specially, raises here, and so hands the entity back. `source` is the
generator in `numpy_random`.
"""

from math import floor, inf, nan, sqrt
from typing import Any

_LOG_TAU = 1.8378770664093453


def several(draw: Any, count: int, *arguments: Any) -> Any:
    found: list[Any] = []
    while len(found) < count:
        found.append(draw(*arguments))
    return found


def random_sample(source: Any) -> Any:
    return source.fraction()


def uniform(source: Any, low: float = 0.0, high: float = 1.0) -> Any:
    if not 0 <= high - low < inf:
        raise ValueError
    return source.scaled(high - low, source.fraction(), low)


def randint(source: Any, low: int, high: int | None = None) -> Any:
    return source.up_to(low - 1) if high is None else low + source.up_to(high - low - 1)


def standard_normal(source: Any) -> Any:
    spare = source.swap_spare(nan)
    if spare == spare:
        return spare
    while True:
        x, y = 2.0 * source.fraction() - 1.0, 2.0 * source.fraction() - 1.0
        square = x * x + y * y
        if 0.0 < square < 1.0:
            factor = sqrt(-2.0 * source.log(square) / square)
            source.swap_spare(factor * x)
            return factor * y


def normal(source: Any, loc: float = 0.0, scale: float = 1.0) -> Any:
    if not scale > 0:
        raise ValueError
    return loc + scale * standard_normal(source)


def lognormal(source: Any, mean: float = 0.0, sigma: float = 1.0) -> Any:
    return source.exp(normal(source, mean, sigma))


def exponential(source: Any, scale: float = 1.0) -> Any:
    if not scale > 0:
        raise ValueError
    return scale * -source.log(1.0 - source.fraction())


def poisson(source: Any, lam: float = 1.0) -> Any:
    if not 0 <= lam < 1e9:
        raise ValueError
    if lam >= 10:
        return _large_poisson(source, lam)
    limit, product, count = source.exp(-lam), source.fraction(), 0
    while product > limit:
        product, count = product * source.fraction(), count + 1
    return count


def _large_poisson(source: Any, mean: float) -> int:
    """Hörmann's transformed rejection."""
    b = 0.931 + 2.53 * sqrt(mean)
    a = -0.059 + 0.02483 * b
    while True:
        u, v = source.fraction() - 0.5, source.fraction()
        room = 0.5 - abs(u)
        k: int = floor((2 * a / room + b) * u + mean + 0.43)
        if room >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return k
        if k < 0 or (room < 0.013 and v > room):
            continue
        height = source.log(v) + source.log(1.1239 + 1.1328 / (b - 3.4)) - source.log(a / (room * room) + b)
        if height <= -mean + k * source.log(mean) - _log_gamma(source, k + 1.0):
            return k


def _log_gamma(source: Any, x: float) -> Any:
    if x <= 2:
        return 0.0
    steps = int(7 - x) if x < 7 else 0
    x += steps
    series = 0.0
    for term in (
        -1.39243221690590,
        1.796443723688307e-01,
        -2.955065359477124e-02,
        6.410256410256410e-03,
        -1.917526917526918e-03,
        8.417508417508418e-04,
        -5.952380952380952e-04,
        7.936507936507937e-04,
        -2.777777777777778e-03,
        8.333333333333333e-02,
    ):
        series = series * ((1.0 / x) * (1.0 / x)) + term
    result = series / x + 0.5 * _LOG_TAU + (x - 0.5) * source.log(x) - x
    for _ in range(steps):
        x -= 1.0
        result -= source.log(x)
    return result


def binomial(source: Any, n: int, p: float) -> Any:
    """By inversion. numpy has another method for a mean above 30."""
    rare = p if p <= 0.5 else 1.0 - p
    if not (0 <= p <= 1 and 0 <= n < 2**31 and rare * n <= 30):
        raise ValueError
    common = 1.0 - rare
    of_none = source.exp(n * source.log(common))
    most = int(min(n, n * rare + 10.0 * sqrt(n * rare * common + 1)))
    count, chance, left = 0, of_none, source.fraction()
    while left > chance:
        count += 1
        if count > most:
            count, chance, left = 0, of_none, source.fraction()
        else:
            left -= chance
            chance = ((n - count + 1) * rare * chance) / (count * common)
    return count if p <= 0.5 else n - count


def shuffle(source: Any, items: Any) -> None:
    last = len(items) - 1
    while last > 0:
        other = source.up_to(last)
        items[last], items[other] = items[other], items[last]
        last -= 1


def permutation(source: Any, count: int) -> Any:
    found: list[int] = []
    while len(found) < count:
        found.append(len(found))
    shuffle(source, found)
    return found


def running_shares(chances: Any, tolerance: float) -> Any:
    sums, total = [], 0.0
    for chance in chances:
        if not chance >= 0:
            raise ValueError
        total += float(chance)
        sums.append(total)
    if not abs(total - 1) < tolerance:
        raise ValueError
    return [each / total for each in sums]


def weighted(source: Any, shares: Any) -> int:
    point, low, high = source.fraction(), 0, len(shares) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if point < shares[middle] else (middle + 1, high)
    return low
