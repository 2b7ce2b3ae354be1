"""pgx's games through our interface, against OpenSpiel's rules and known values."""

import jax
import numpy as np
import pgx
import pyspiel
import pytest
from open_spiel.python.policy import TabularPolicy

import rnad_core
from rnad_core.agents.base import Uniform
from rnad_core.families.pgx import FACTS
from rnad_core.networks.lstm import Lstm
from rnad_core.types import Signature
from tests.kit import game_of, play, random_agent

SMALL = {"network": {"channels": 16, "blocks": 1}}


def test_tic_tac_toe_has_openspiels_movers_moves_and_returns():
    played = jax.device_get(play(game_of("PGX: Tic_Tac_Toe"), (Uniform(),), 32))
    for game in range(32):
        state = pyspiel.load_game("tic_tac_toe").new_initial_state()
        for step in np.flatnonzero(played.valid[:, game]):
            assert played.mover[step, game] == state.current_player()
            legal = played.views.legal[played.row[step, game]]
            assert np.flatnonzero(legal).tolist() == state.legal_actions()
            state.apply_action(played.action[step, game])
        assert state.is_terminal() and played.reward[:, game].sum(0).tolist() == state.returns()


def views_by_seat(game):
    """Walks every line of play from enough deals to hold them all."""
    states, found = jax.vmap(game.start)(jax.random.split(jax.random.key(0), 400)), set()
    step = jax.jit(jax.vmap(lambda x, action: game.step(x, action, jax.random.key(0))[0]))
    look = jax.jit(jax.vmap(lambda x: (game.view(x), game.mover(x), game.ended(x))))
    pending = [states]
    while pending:
        view, mover, ended = jax.device_get(look(states := pending.pop()))
        if not ended[0]:
            found |= {(mover[0], row.tobytes()) for row in view.observation}
            pending += [step(states, np.full(400, x)) for x in np.flatnonzero(view.legal[0])]
    return found


@pytest.mark.parametrize(
    ("name", "twin"),
    [("kuhn_poker", "kuhn_poker"), ("leduc_holdem", "leduc_poker(suit_isomorphism=true)")],
)
def test_poker_shows_as_many_information_states_as_openspiel_has(name, twin):
    found = views_by_seat(game_of(f"pgx:{name}"))
    wanted = len(TabularPolicy(pyspiel.load_game(twin)).states)
    assert len(found) == len({view for _, view in found}) == wanted


@pytest.mark.parametrize("network", [None, Lstm(width=8, layers=1, hidden=(8,))])
def test_an_agent_of_pgxs_own_observation_plays_the_same_games_under_the_default(network):
    bare = game_of("pgx:kuhn_poker", input="observation")
    agent = random_agent(bare, network=network)
    assert agent.signature == Signature("pgx:kuhn_poker", "observation", (7,), 2)
    games = (bare, game_of("pgx:kuhn_poker"))
    before, now = (rnad_core.match(game, agent, Uniform(), games=64) for game in games)
    assert before == now


@pytest.mark.slow
def test_every_game_of_pgx_for_two_is_offered():
    names = [x for x in pgx.available_envs() if not x.startswith("minatar")]
    assert set(FACTS) == {name for name in names if pgx.make(name).num_players == 2}


def test_another_name_or_a_missing_package_gets_the_remedy(monkeypatch):
    with pytest.raises(rnad_core.RnadError, match="did you mean 'othello'"):
        rnad_core.make_game("pgx:otello")
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(rnad_core.RnadError, match=r"\.\[pgx\]"):
        rnad_core.make_game("pgx:hex", max_histories=7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "wins"),
    [
        ({"updates": 600, "unroll": 16, "uniform_penalty": 0.002}, 0.7),
        ({"learner": "alphazero", "updates": 20, "simulations": 8, "epochs": 1} | SMALL, 0.8),
    ],
)
def test_it_learns_to_beat_uniform(keys, wins):
    game = game_of("pgx:connect_four")
    agent = rnad_core.train(game, **keys)
    assert rnad_core.match(game, agent, rnad_core.make_agent("uniform", game)).win > wins
