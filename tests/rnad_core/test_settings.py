import dataclasses
import enum
import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Optional

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnad_core import RnadError
from rnad_core.games.text.spec import parameters
from rnad_core.learners.catalog import resolve_run
from rnad_core.networks.catalog import NETWORKS
from rnad_core.settings import Range, parse, plain
from tests.kit import game_of, run_settings


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"updates": 1e6}, {"updates": 1_000_000}),
        ({"updates": "20_000"}, {"updates": 20_000}),
        ({"learning_rate": " 5e-5"}, {"learning_rate": 0.00005}),
        ({"Batch_Size": 8, "variant": "Published"}, {"batch_size": 8, "variant": "published"}),
        ({"network": {"kind": "MLP", "hidden": 32}}, {"network": {"hidden": [32]}}),
        ({"scale_rewards": "No"}, {"scale_rewards": False}),
        ({"network": None, "adam": None}, {}),
    ],
)
def test_other_spellings_give_the_clean_result(typed, clean):
    game = game_of("kuhn_poker")
    assert run_settings(game, **typed) == run_settings(game, **clean)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"learning_rat": 1}, "learning_rat: unknown key; did you mean 'learning_rate'"),
        ({"network": {"hiden": [3]}}, "network.hiden: unknown key; did you mean 'hidden'"),
        ({"network": {"kind": "table", "depth": 3}}, "network.depth: unknown key"),
        ({"network": {"hidden": [8, 0]}}, r"network.hidden\[1\]: 0 is out of range"),
        ({"network": "mlp"}, "network: expected 'key: value' pairs"),
        ({"learner": "rand"}, "learner: 'rand' is not known; did you mean 'rnad'"),
        ({"updates": 1.5}, "updates: expected a whole number"),
        ({"updates": True}, "updates: expected a whole number"),
        ({"updates": 10**400}, "updates: expected a whole number"),
        ({"eta": None}, "eta: expected a number, not a blank"),
        ({"eta": float("nan")}, "eta: expected a number"),
        ({"eta": float("inf")}, "eta: inf is out of range; it must be finite"),
        ({"learning_rate": 1e308}, r"learning_rate: 1e\+308 is out of range; .* at most 3e\+38"),
        ({"updates": 10**5000}, "updates: .* not one of over 300 digits"),
        ({"updates": "9" * 5000}, "updates: .* not one of over 300 digits"),
        ({"network": {"hidden": [1] * 20_000}}, "network.hidden: 20,000 entries are too many"),
        ({"network": {"kind": "lstm", "hidden": [1] * 257}}, "network.hidden: .* 256 at most"),
        ({"critic_hidden": [1] * 257}, "critic_hidden: .* 256 at most"),
        ({"eta": "0,2"}, "eta: .* without commas"),
        ({"adam": {"b1": 1}}, "adam.b1: .* at least 0 and below 1"),
        ({"tau": 0}, "tau: .* above 0 and at most 1"),
        ({"eta": 1, "ETA": 2}, "eta: this key is given twice"),
        ({"iteration_sizes": [3, 5], "iteration_repeats": [1]}, "one count for each"),
        ({"offline_updates": 101}, "offline_updates is more than updates"),
    ],
)
def test_mistakes_name_their_key(keys, message):
    with pytest.raises(RnadError, match=message):
        run_settings(game_of("kuhn_poker"), **keys)


def test_a_table_needs_a_tabulated_game():
    with pytest.raises(RnadError, match="a table needs a tabulated game"):
        run_settings(game_of("phantom_ttt"), network={"kind": "table"})


class Activation(enum.Enum):
    RELU = "rectifier"
    TANH = 2


def with_field(annotation, *default):
    return dataclasses.make_dataclass("Own", [("Size", annotation, *default)], frozen=True)


@pytest.mark.parametrize(
    ("annotation", "given", "read"),
    [
        (list[int], ["3", 4.0], [3, 4]),
        (list[list[int]], [[1], 2], [[1], [2]]),
        (list, [1, "a"], [1, "a"]),
        (Sequence[float], 2, (2.0,)),
        (set[int], [2, 1, 2], {1, 2}),
        (tuple[int, str], [1, "a"], (1, "a")),
        (tuple[int], [1, 2], (1, 2)),
        (dict[int, list[float]], {"1": [2]}, {1: [2.0]}),
        (dict, {"a": [1]}, {"a": [1]}),
        (Literal[3, 5], 5, 5),
        (Literal[3, 5], "5.0", 5),
        (Literal["ReLU", "GELU"], "relu", "ReLU"),
        (Literal["a", "A"], "A", "A"),
        (Literal[True, "auto"], "true", True),
        (Literal["sum", None], None, None),
        (None | int, "7", 7),
        (Optional[list[int]], None, None),  # noqa: UP045
        (int | str, "wide", "wide"),
        (int | float, 0.5, 0.5),
        (int | list[int], [1, 2], [1, 2]),
        (float | Literal["auto"], "Auto", "auto"),
        (Annotated[int, "a note"], 3, 3),
        (Annotated[int | None, Range(1)], None, None),
        (Activation, "relu", Activation.RELU),
        (Activation, 2, Activation.TANH),
        (Path, "a/b", Path("a/b")),
        (Any, [1], [1]),
    ],
)
def test_a_users_field_is_read_hashed_and_stored(annotation, given, read):
    kind = with_field(annotation)
    settings = parse(kind, {"size": given})
    assert settings.Size == read
    stored = parse(kind, json.loads(json.dumps(plain(settings))))
    assert len({settings, stored}) == 1


@pytest.mark.parametrize(
    ("annotation", "given", "message"),
    [
        (Literal[3, 5], {"size": 4}, "Size: 4 is not known; choose from 3, 5"),
        (Literal[1, 2], {"size": True}, "Size: True is not known"),
        (Literal["ReLU"], {"size": "rellu"}, "did you mean 'ReLU'"),
        (list[int], {"size": [1, "x"]}, r"Size\[1\]: expected a whole number"),
        (tuple[int, int], {"size": [1, 2, 3]}, "Size: expected a list of 2"),
        (int | float, {"size": "x"}, "Size: expected a whole number"),
        (Callable[[int], int], {"size": "abs"}, "Size: a field of type Callable cannot be set"),
        ("Missing", {"size": 1}, "name 'Missing' is not defined"),
        (int, {}, "Size: this key is missing"),
    ],
)
def test_a_mistake_in_a_users_field_is_named(annotation, given, message):
    with pytest.raises(RnadError, match=message):
        parse(with_field(annotation), given)


def test_a_users_network_may_have_required_derived_and_function_fields(monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Own(NETWORKS["mlp"]):
        kind: str = "own"
        side: int = dataclasses.field(kw_only=True)
        dilations: list[int] = dataclasses.field(default_factory=lambda: [1, 2])
        activation: Callable[[float], float] = math.tanh
        derived: int = dataclasses.field(default=0, init=False)

    monkeypatch.setitem(NETWORKS, "own", Own)
    game = game_of("kuhn_poker")
    with pytest.raises(RnadError, match=r"network\.side: this key is missing"):
        run_settings(game, network={"kind": "own"})
    settings = run_settings(game, network={"kind": "own", "side": 3})
    assert (settings.network.side, settings.network.dilations) == (3, [1, 2])
    assert len({settings, resolve_run(json.loads(json.dumps(plain(settings))), game.info)}) == 1


def test_a_games_parameter_may_be_a_list():
    assert parameters("own(piles=[3, 4], none=[], a=1)") == {
        "piles": ["3", "4"],
        "none": [],
        "a": "1",
    }


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
)


@given(st.data())
def test_any_value_is_refused_or_reads_back_the_same(data):
    game = game_of("kuhn_poker")
    key = data.draw(st.sampled_from(sorted(plain(run_settings(game)))))
    try:
        settings = run_settings(game, **{key: data.draw(ANYTHING)})
    except RnadError as error:
        assert key in str(error)
    else:
        assert resolve_run(plain(settings), game.info) == settings
