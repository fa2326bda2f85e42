import pytest


@pytest.fixture(scope="session")
def plain(make_game):
    return make_game()


@pytest.fixture(scope="session")
def physics(make_game):
    return make_game({"game.yaml": "name: test\ntick_rate: 10\nsystems: [Forces, Movement, Collide]\n"})


@pytest.fixture(scope="session")
def torus(make_game):
    settings = "tick_rate: 10\nsystems: [Forces, Movement, Collide]\nwrap: {width: 100, height: 60}\n"
    return make_game({"game.yaml": f"name: test\nview: {{size: [100, 60]}}\n{settings}"})
