"""An option may be any pydantic model, and each mistake in it has a file, a line and a field."""

import pytest

from cellengine import CellEngineError

SYSTEM = """
from typing import Annotated
import pydantic
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, RootModel
from cellengine import System

class Gust(BaseModel, populate_by_name=True):
    top_speed: float = Field(1, alias="top-speed", ge=0)
    label: str = Field("", validation_alias=AliasChoices("label", "title"))

class Notes(BaseModel, extra="allow"):
    version: str = ""

class Weather(BaseModel):
    wind: int
    gusts: list[Gust] = []
    notes: Notes = Notes()
    names: RootModel[dict[int, str]] | None = None
    rain: float = 0
    height: Annotated[int, BeforeValidator(lambda text: str(text).removesuffix(" m"))] = 0

    @pydantic.field_validator("rain", mode="before")
    @classmethod
    def percent(cls, value):
        return float(value[:-1]) / 100 if isinstance(value, str) else value

    @pydantic.model_validator(mode="after")
    def not_both(self):
        if self.wind > 9 and self.rain > 0.9:
            raise ValueError("Too stormy")
        return self

class Blow(System):
    weather: Weather

    def update(self):
        self.world.spawn(node={"name": self.weather.model_dump_json(exclude_defaults=True)})
"""


@pytest.fixture
def load(make_game):
    def load(*lines):
        config = "name: test\ndraw: []\nsystems:\n- system: Blow\n  with:\n    weather:\n" + "".join(
            f"      {line}\n" for line in lines
        )
        return make_game({"systems/blow.py": SYSTEM, "game.yaml": config})

    return load


@pytest.fixture
def problems(load):
    def problems(*lines):
        with pytest.raises(CellEngineError) as caught:
            load(*lines)
        assert all(problem.file.endswith("game.yaml") for problem in caught.value.problems)
        return [
            (each.line, each.field.removeprefix("Blow."), f"{each.cause}. {each.fix}")
            for each in caught.value.problems
        ]

    return problems


def test_nesting_defaults_aliases_and_validators(load):
    world = load(
        "wind: 1e1",
        "gusts: [{top-speed: 2, title: 1.10}, {top_speed: 3, label: no}]",
        "notes: {version: 010, anything: 5}",
        "names: {1: 2.50}",
        "rain: 50%",
        "height: 3 m",
    ).new_world()
    world.step()
    assert world.query("node").node.name.tolist() == [
        '{"wind":10,"gusts":[{"top_speed":2.0,"label":"1.10"},{"top_speed":3.0,"label":"no"}],'
        '"notes":{"version":"010","anything":5},"names":{"1":"2.50"},"rain":0.5,"height":3}'
    ]


def test_every_mistake_is_reported_at_once(problems):
    found = problems("wind: 1,5", "gusts:", "- top-speed: -1", "  lable: a", "height: 3 km")
    assert [each[:2] for each in found] == [
        (7, "weather.wind"),
        (9, "weather.gusts.top-speed"),
        (10, "weather.gusts.lable"),
        (11, "weather.height"),
    ]
    reasons = ["decimal comma", "greater than or equal to 0", 'Did you mean "label"?', "valid integer"]
    assert all(reason in each[2] for reason, each in zip(reasons, found, strict=True))


def test_a_missing_key_and_a_rule_across_keys(problems):
    assert problems("rain: 1") == [(7, "weather.wind", 'a mapping does not fit. It lacks "wind".')]
    assert problems("wind: 10", "rain: 1") == [(7, "weather", "Too stormy. ")]
