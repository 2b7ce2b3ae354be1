import pytest
from open_spiel.python.algorithms import exploitability
from open_spiel.python.policy import UniformRandomPolicy

from rnad_core import RnadError, nash_conv, openspiel_policy
from rnad_core.agents.base import Uniform
from tests.kit import GOOFSPIEL, game_of, random_agent

GAMES = [
    "kuhn_poker",
    pytest.param("leduc_poker", marks=pytest.mark.slow),
    pytest.param(GOOFSPIEL, marks=pytest.mark.slow),
    pytest.param("liars_dice(dice_sides=3)", marks=pytest.mark.slow),
    "dark_hex(board_size=2,obstype=reveal-numturns)",
    "goofspiel(num_cards=3)",
    "python_kuhn_poker",
    "matrix_brps",
    "nim(pile_sizes=1;2;3)",
]


@pytest.mark.parametrize("name", GAMES)
def test_nash_conv_equals_openspiels(name):
    game = game_of(name)
    agent = random_agent(game)
    policy = openspiel_policy(agent)
    for ours, theirs in [(Uniform(), UniformRandomPolicy(policy.game)), (agent, policy)]:
        wanted = exploitability.nash_conv(policy.game, theirs)
        assert nash_conv(game, ours) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.slow
def test_an_agent_that_sees_less_is_still_exploited_with_full_recall():
    game = game_of("leduc_poker", input="observation")
    agent = random_agent(game)
    policy = openspiel_policy(agent)
    wanted = exploitability.nash_conv(policy.game, policy)
    assert nash_conv(game, agent) == pytest.approx(wanted, abs=1e-5)


def test_published_values_for_uniform():
    assert nash_conv(game_of("kuhn_poker"), Uniform()) == pytest.approx(11 / 12)
    assert nash_conv(game_of("leduc_poker"), Uniform()) == pytest.approx(4.747222, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("phantom_ttt(obstype=reveal-numturns)", "needs a tabulated game with perfect recall"),
        ("dark_hex_ir(board_size=2)", "needs perfect recall"),
    ],
)
def test_big_and_forgetful_games_are_refused(name, reason):
    with pytest.raises(RnadError, match=reason):
        nash_conv(game_of(name), Uniform())


def test_an_agent_of_another_game_is_refused():
    with pytest.raises(RnadError, match="trained on kuhn_poker"):
        nash_conv(game_of("leduc_poker"), random_agent(game_of("kuhn_poker")))
