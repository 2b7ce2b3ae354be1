import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability
from open_spiel.python.algorithms.evaluate_bots import evaluate_bots

import rnad_core
from rnad_core.networks.lstm import Lstm
from rnad_core.networks.table import Table
from tests.kit import GOOFSPIEL, game_of, random_agent


@pytest.mark.slow
def test_a_tic_tac_toe_checkpoint_beats_a_random_bot_from_both_seats(tmp_path):
    game = game_of("tic_tac_toe", backend="host")
    rnad_core.train(game, updates=300, batch_size=64, save_to=tmp_path)
    bot = rnad_core.openspiel_bot(rnad_core.load_agent(tmp_path), 0)
    spiel, rng = pyspiel.load_game("tic_tac_toe"), np.random.RandomState(0)
    # Random play scores +0.30 from the first seat.
    for seat, floor in enumerate([0.7, 0.2]):
        bots = [pyspiel.make_uniform_random_bot(1 - seat, 0)]
        bots.insert(seat, bot)
        scores = [evaluate_bots(spiel.new_initial_state(), bots, rng)[seat] for _ in range(200)]
        assert np.mean(scores) > floor
    assert sum(pyspiel.evaluate_bots(spiel.new_initial_state(), bots, 0)) == 0


@pytest.mark.parametrize(
    "name", ["kuhn_poker", pytest.param("leduc_poker", marks=pytest.mark.slow)]
)
def test_a_table_finds_its_rows_from_openspiel_states(name):
    game = game_of(name)
    agent = random_agent(game, network=Table())
    policy = rnad_core.openspiel_policy(agent)
    wanted = exploitability.nash_conv(policy.game, policy)
    assert rnad_core.nash_conv(game, agent) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("network", [None, Lstm(width=8, layers=1, hidden=(8,))])
def test_a_simultaneous_game_is_played_as_its_turn_based_form(network):
    agent = random_agent(game_of(GOOFSPIEL), network=network)
    policy, spiel = rnad_core.openspiel_policy(agent), pyspiel.load_game(agent.signature.game)
    bots = [rnad_core.openspiel_bot(agent, seat, player_id=seat) for seat in (0, 1)]
    joint, in_turn = spiel.new_initial_state(), policy.game.new_initial_state()
    for actions in ([2, 1], [0, 3], [3, 2]):
        for bot, action in zip(bots, actions, strict=True):
            assert dict(bot.get_policy(joint)) == policy.action_probabilities(in_turn)
            in_turn.apply_action(action)
        joint.apply_actions(actions)
    assert sum(pyspiel.evaluate_bots(spiel.new_initial_state(), bots, 0)) == 0
    with pytest.raises(rnad_core.RnadError, match="give player_id to openspiel_bot"):
        rnad_core.openspiel_bot(agent).step(spiel.new_initial_state())
