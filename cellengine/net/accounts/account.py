"""What a server keeps of a claimed name, and which names are too alike to belong to two players."""

import functools
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

# Printable to Python, and drawn as nothing: joiners, fillers, variation selectors and the blank of Braille.
_INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_DIRECTION_MARK = "\u200e"
"""The table of look-alikes puts it round right-to-left letters."""


@dataclass(frozen=True)
class Account:
    """It has a `password`, which is an Argon2id hash, or else a public `key`.

    `address` is the server's, as the key's holder last reached it. To log in at another, they sign the
    `challenge`, which starts with the Unix time at which it expires.
    """

    password: str = field(default="", repr=False)
    key: str = ""
    address: str = ""
    challenge: str = ""

    @property
    def kind(self) -> Literal["password", "key"]:
        return "password" if self.password else "key"


@dataclass(frozen=True)
class NameStatus:
    """Of a name. `stored` says that a player is kept under it, and `lookalike` names a rival's account."""

    account: Account | None = None
    stored: bool = False
    lookalike: str = ""


def is_visible(name: str) -> bool:
    return bool(_INVISIBLE.sub("", name).strip())


def spellings(name: str) -> list[str]:
    """Two names look alike if they share one of these. Case and Unicode's confusable letters do not count.

    There are two because a capital I is both a small i and, to the eye, a small l.
    """
    plain = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKD", name)).split())
    table = lookalike_letters()
    return sorted({each.translate(table).casefold().translate(table) for each in (plain, plain.casefold())})


@functools.cache
def lookalike_letters() -> dict[int, str]:
    """For each letter, the one that stands for all that resemble it. The first call takes a while."""
    from confusable_homoglyphs.confusables import confusables_data as alike

    def standard(letter: str) -> str:
        # The table lists each pair both ways, so the standard letter is the one with the most entries.
        group = sorted([letter, *(each["c"] for each in alike[letter])])
        return max(group, key=lambda each: (len(alike[each]), len(each))).strip(_DIRECTION_MARK)

    bare = {letter.strip(_DIRECTION_MARK): letter for letter in alike}
    return {ord(letter): standard(listed) for letter, listed in bare.items() if len(letter) == 1}
