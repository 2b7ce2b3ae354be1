import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnad_core import RnadError
from rnad_core.learners.catalog import resolve_run
from rnad_core.settings import plain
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
    with pytest.raises(RnadError, match="a table needs a compiled game"):
        run_settings(game_of("phantom_ttt"), network={"kind": "table"})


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
