import pytest
from fakehin_entities import Entities

from fakehin import plugins, testing

TRAINING = [
    "Says Mara Quill cut the budget of the Department of Roads.",
    "The memo says that Sen. Mara Quill's office misled the Department of Roads for years.",
    "Nobody at NORCO says so, and nor does Tobin Bram.",
    "Taxes paid by NORCO fell.",
    *["I've been to South Wendale."] * 2,
    *["I've been to Wendale."] * 7,
]


def names(text, **options):
    entities = Entities("entities", Entities.Options(**options))
    entities.fit(plugins.Records.of(map(plugins.Record, TRAINING)))
    return entities.nodes(plugins.Record(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Says President Mara Quill's aide left the Department of Roads.",
            ["Mara Quill", "Department of Roads"],
        ),
        ("NORCO denies it. Taxes rose.", ["NORCO"]),
        ("Quill denies it.", ["Mara Quill"]),
        ("So I've left Wendale.", ["Wendale"]),
        ("Only one article names Tobin Bram.", []),
    ],
)
def test_finds_names(text, expected):
    assert names(text) == expected


def test_options():
    assert names("Ask Tobin Bram, or Quill.", min_articles=1, surnames=False) == ["Tobin Bram"]


def test_conforms():
    testing.assert_conforms(Entities)
