"""The order in which CPython goes over a set, given the hashes of its members in the order of their arrival.

These functions are in the subset. Compiled code inlines them, once running them has shown that this Python's
sets still work so.
"""

from functools import cache

MODULUS = 2**61 - 1
"""A smaller int is its own hash, except -1."""
PRIMES = 11400714785074694791, 14029467366897019727, 2870177450012600261
LENGTH_SALT = PRIMES[2] ^ 3527539
"""These make a tuple's hash from its items'."""


def _place(table: list[int], hashed: int, number: int) -> None:
    mask = len(table) - 1
    at, perturb, run = hashed & mask, hashed, 0
    while table[at + run] >= 0:
        run += 1
        if run > 9 or at + 9 > mask:
            perturb = (perturb >> 5) & 0x7FFFFFFFFFFFFFF
            at, run = (at * 5 + 1 + perturb) & mask, 0
    table[at + run] = number


def table_of(hashes: list[int]) -> list[int]:
    """The members' numbers in order, with -1 between them for each free slot."""
    table = [-1 for _ in range(8)]
    for number, hashed in enumerate(hashes):
        _place(table, hashed, number)
        used = number + 1
        if used * 5 >= (len(table) - 1) * 3:
            size = 8
            while size <= used * (2 if used > 50000 else 4):
                size *= 2
            before, table = table, [-1 for _ in range(size)]
            for each in before:
                if each >= 0:
                    _place(table, hashes[each], each)
    return table


def _pair_hash(pair: tuple[int, int]) -> int:
    total = PRIMES[2]
    for item in pair:
        total = (total + hash(item) * PRIMES[1]) % 2**64
        total = (total << 31 | total >> 33) * PRIMES[0] % 2**64
    return total + (len(pair) ^ LENGTH_SALT)


@cache
def is_as_expected() -> bool:
    members = [(n * 7 % 23 - 9, n) for n in range(90)]
    numbers = table_of(list(map(hash, members)))
    is_ordered = [members[each] for each in numbers if each >= 0] == list(set(members))
    return is_ordered and hash(MODULUS) == 0 and (_pair_hash((-1, 5)) - hash((-1, 5))) % 2**64 == 0
