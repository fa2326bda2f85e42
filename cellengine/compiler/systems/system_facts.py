"""Facts about a whole system, such as that it sets tiles, on which code that came earlier may depend."""

from cellengine.compiler.systems.body import Body


def declare(body: Body, fact: str) -> None:
    """If earlier code took the fact to be false, there will be another pass."""
    body.facts.changed |= body.facts.learned.get(fact) is False
    body.facts.learned[fact] = True


def is_declared(body: Body, fact: str) -> bool:
    return bool(body.facts.learned.setdefault(fact, False))
