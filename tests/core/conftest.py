import warnings

import pytest

import cellengine


@pytest.fixture(scope="session")
def try_load():
    """Load a folder, and return the game, or None if it is refused, and the list of its problems."""

    def try_load(folder):
        try:
            with warnings.catch_warnings(action="ignore", category=cellengine.CellEngineWarning):
                return cellengine.load(folder), []
        except cellengine.CellEngineError as failure:
            return None, list(failure.problems)

    return try_load
