from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogran.errors import InputError
from fogran.scenario.load import (
    from_json,
    load,
    parse_settings,
    scenario_classes,
    setting_fields,
    to_toml,
)

KEYS = sorted({key for model in scenario_classes().values() for key, _ in setting_fields(model)})
scalars = st.one_of(
    st.integers(-2, 9), st.integers(), st.floats(), st.booleans(), st.text("a0.~\0\n", max_size=4)
)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["kind", "tick", "source", "x"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=600, derandomize=True, deadline=None)
@given(
    st.sampled_from(["default", "qtran-5x5"]),
    st.dictionaries(st.sampled_from([*KEYS, "network", "train", "", "seed.x"]), values, max_size=2),
)
def test_any_settings_give_a_scenario_or_one_line(preset, changes):
    try:
        scenario = load(preset, changes)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert from_json(scenario.model_dump_json()).model_dump() == scenario.model_dump()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 10**4), st.binary(max_size=4)), max_size=3))
def test_a_damaged_file_gives_a_scenario_or_an_error(tmp_path_factory, edits):
    text = bytearray(to_toml(load()).encode())
    for place, new in edits:
        text[place % len(text) : place % len(text) + 1] = new
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    path.write_bytes(text)
    with suppress(InputError):
        assert load(path).training_ticks > 0


def test_a_value_is_toml_or_else_text():
    parsed = parse_settings(["a=1e3", "b = [8, 8]", "c=ring", "d='7'", "e=x=y"])
    assert parsed == {"a": 1000.0, "b": [8, 8], "c": "ring", "d": "7", "e": "x=y"}


def test_a_file_builds_on_a_preset_and_settings_on_the_file(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "paper"\n[train]\nbatch = 8\nsteps = 5\n')
    scenario = load(tmp_path / "mine.toml", {"train.steps": 7})
    assert (scenario.name, scenario.train.reward, scenario.train.batch, scenario.train.steps) == (
        "mine",
        "paper",
        8,
        7,
    )


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.toml").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(InputError, match="limit"):
        load(tmp_path / "huge.toml")
