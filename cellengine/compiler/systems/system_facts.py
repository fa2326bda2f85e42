"""Facts about a whole system, such as that it sets tiles, on which code that came earlier may depend."""

from cellengine.compiler.systems.body import Body


def declare(body: Body, fact: str) -> None:
    """If earlier code took the fact to be false, there will be another pass."""
    if ("fact", fact) not in body.layout.words:
        body.layout.word(("fact", fact))
        body.facts.changed |= ("relied on", fact) in body.layout.words


def is_declared(body: Body, fact: str) -> bool:
    body.layout.word(("relied on", fact))
    return ("fact", fact) in body.layout.words
