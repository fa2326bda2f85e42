import pytest


@pytest.fixture(scope="session")
def plain(make_game):
    return make_game()


@pytest.fixture(scope="session")
def physics(make_game):
    return make_game({"game.yaml": "name: test\ntick_rate: 10\nsystems: [Forces, Movement, Collide]\n"})
