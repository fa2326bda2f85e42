"""The methods of text that give several texts, such as `split`, as functions that give one result each."""

from typing import Any

from cellengine.compiler.systems.result_cache import method_result


def piece_count(*call: Any) -> int:
    return len(method_result(*call))


def piece(index: int, *call: Any) -> Any:
    return method_result(*call)[index]
