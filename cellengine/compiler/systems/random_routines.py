"""The functions of `random`, in the subset that compiles. They never run as Python.

Each draws the very numbers, in the very order, that Python's does. Whatever Python's would refuse, or treat
specially, fails an assertion or an operation here, and so hands the entity back.
"""

from math import acos, cos, e, exp, floor, isfinite, log, pi, pow, sqrt, tau
from random import NV_MAGICCONST  # type: ignore[attr-defined]
from typing import Any

_LOG_4, _GAMMA_BOUND = 1.3862943611198906, 2.504077396776274


def random() -> float:
    """The next number of the entity's stream. `random_calls` emits this and the next two."""
    raise NotImplementedError


def below(count: int) -> int:
    """Draws an int from 0 up to `count`, which must be positive."""
    raise NotImplementedError


def whole(number: int) -> int:
    """The same number, which must be an integer."""
    raise NotImplementedError


def randrange(start: int, stop: int | None = None, step: int | None = None) -> int:
    if stop is None:
        if step is not None:
            raise TypeError
        return below(start)
    start, stop = whole(start), whole(stop)
    if step is None:
        return start + below(stop - start)
    step = whole(step)
    return start + step * below(-((start - stop) // step))


def randint(a: int, b: int) -> int:
    return whole(a) + below(whole(b + 1) - whole(a))


def choice(seq: Any) -> Any:
    return seq[below(len(seq))]


def shuffle(x: Any) -> None:
    for last in range(len(x) - 1, 0, -1):
        other = below(last + 1)
        x[last], x[other] = x[other], x[last]


def sample(population: Any, k: int) -> list[Any]:
    """Python moves items about in a small population, and draws again on a repeat in a large one."""
    count, small = len(population), 1
    if not 0 <= whole(k) <= count:
        raise ValueError
    while small < 3 * k:
        small *= 4
    taken = []
    if count <= 21 + (small if k > 5 else 0):
        left = [index for index in range(count)]  # noqa: C416
        for last in range(count - 1, count - 1 - k, -1):
            place = below(last + 1)
            taken.append(left[place])
            left[place] = left[last]
    while len(taken) < k:
        place = below(count)
        if place not in taken:
            taken.append(place)
    return [population[index] for index in taken]


def choices(population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1) -> list[Any]:
    count = len(population)
    if weights is None and cum_weights is None:
        return [population[floor(random() * count)] for _ in range(k)]
    if cum_weights is None:
        sums, total = [], 0
        for weight in weights:
            total += weight
            sums.append(total)
    elif weights is None:
        sums = [each for each in cum_weights]  # noqa: C416
    else:
        raise TypeError
    return [population[place] for place in _weighted(sums, count, k)]


def _weighted(sums: Any, count: int, k: int) -> list[int]:
    total = sums[-1] + 0.0
    if len(sums) != count or total <= 0 or not isfinite(total):
        raise ValueError
    places = []
    for _ in range(k):
        point, low, high = random() * total, 0, count - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if point < sums[middle] else (middle + 1, high)
        places.append(low)
    return places


def uniform(a: float, b: float) -> float:
    return a + (b - a) * random()


def triangular(low: float = 0.0, high: float = 1.0, mode: float | None = None) -> float:
    share, peak = random(), 0.5 if mode is None else (mode - low) / (high - low)
    if share > peak:
        return high + (low - high) * sqrt((1.0 - share) * (1.0 - peak))
    return low + (high - low) * sqrt(share * peak)


def gauss(mu: float = 0.0, sigma: float = 1.0) -> float:
    angle = random() * tau
    return float(mu + cos(angle) * sqrt(-2.0 * log(1.0 - random())) * sigma)


def normalvariate(mu: float = 0.0, sigma: float = 1.0) -> float:
    while True:
        first, second = random(), 1.0 - random()
        z = NV_MAGICCONST * (first - 0.5) / second
        if z * z / 4.0 <= -log(second):
            return mu + z * sigma  # type: ignore[no-any-return]


def lognormvariate(mu: float, sigma: float) -> float:
    return exp(normalvariate(mu, sigma))


def expovariate(lambd: float) -> float:
    return -log(1.0 - random()) / lambd


def paretovariate(alpha: float) -> float:
    return pow(1 - random(), -1 / alpha)


def weibullvariate(alpha: float, beta: float) -> float:
    return float(alpha * pow(-log(1 - random()), 1 / beta))


def vonmisesvariate(mu: float, kappa: float) -> float:
    if kappa <= 1e-6:
        return tau * random()
    half = 0.5 / kappa
    r = half + sqrt(1.0 + half * half)
    while True:
        z = cos(pi * random())
        d, test = z / (r + z), random()
        if test < 1.0 - d * d or test <= (1.0 - d) * exp(d):
            turn = acos((1.0 / r + z) / (1.0 + 1.0 / r * z))
            return (mu + turn if random() > 0.5 else mu - turn) % tau


def gammavariate(alpha: float, beta: float) -> float:
    if not (alpha > 0 and beta > 0):
        raise ValueError
    if alpha == 1:
        return float(-log(1.0 - random()) * beta)
    return float((_steep_gamma(alpha) if alpha < 1 else _humped_gamma(alpha)) * beta)


def _steep_gamma(alpha: float) -> float:
    while True:
        place = (e + alpha) / e * random()
        if place <= 1:
            x = pow(place, 1 / alpha)
            if random() <= exp(-x):
                return x
        else:
            x = -log(((e + alpha) / e - place) / alpha)
            if random() <= pow(x, alpha - 1):
                return x


def _humped_gamma(alpha: float) -> float:
    spread = sqrt(2.0 * alpha - 1.0)
    while True:
        first = random()
        if 1e-7 < first < 0.9999999:
            z, v = first * first * (1.0 - random()), log(first / (1.0 - first)) / spread
            x = alpha * exp(v)
            r = alpha - _LOG_4 + (alpha + spread) * v - x
            if r + _GAMMA_BOUND - 4.5 * z >= 0.0 or r >= log(z):
                return x


def betavariate(alpha: float, beta: float) -> float:
    first = gammavariate(alpha, 1.0)
    return first / (first + gammavariate(beta, 1.0)) if first else 0.0
