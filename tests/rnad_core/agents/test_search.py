import dataclasses
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rnad_core
from rnad_core.agents.base import Uniform, act
from rnad_core.agents.bot import Bot
from rnad_core.agents.search.critics import Playouts
from rnad_core.agents.search.mcts import Search, SearchAgent
from rnad_core.networks.base import Output
from tests.kit import game_of, random_agent, run_settings


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class LovesTheIllegal:
    def judge(self, game, views, key):
        return Output(jnp.where(views.legal, 0.0, 20.0), jnp.zeros(len(views.legal)))


@pytest.mark.parametrize("method", ["gumbel", "puct"])
def test_search_wins_blocks_and_never_counts_an_illegal_move(method):
    game = game_of("connect_four")
    bot = Bot(SearchAgent(LovesTheIllegal(), game, Search(100, method)), game)
    for text, best in {"121212": "1", "12121": "1", "111111": None}.items():
        policy = bot.policy(game.position(text))
        assert sum(policy.values()) == pytest.approx(1)
        assert best in (None, max(policy, key=policy.get).name)


@pytest.mark.slow
def test_a_value_keeps_its_sign_when_the_same_player_moves_again():
    """In dots and boxes a completed box earns another move, so one box can bring the other."""
    game = game_of("dots_and_boxes(num_rows=1,num_cols=2)")
    tree = game.exact.tree
    values = tree.total[:, 0].copy()
    for node in np.flatnonzero(tree.children)[::-1]:
        below = values[tree.first_child[node] :][: tree.children[node]]
        values[node] = below.min() if tree.mover[node] else below.max()
    nodes = np.random.default_rng(0).choice(np.flatnonzero(tree.children == 3), 32)
    children = tree.first_child[nodes, None] + np.arange(3)
    assert (tree.mover[children] == tree.mover[nodes, None]).any() and np.ptp(
        values[children], 1
    ).any()

    view = jax.vmap(game.view)(nodes)._replace(state=nodes)
    policy, _ = act(SearchAgent(Playouts(), game, Search(60, "uct")), view, None, jax.random.key(0))
    chosen = np.asarray(policy)[np.asarray(view.legal)].reshape(-1, 3) == 1
    assert np.array_equal(values[children[chosen]], values[nodes])


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Leftmost(Uniform):
    def policy(self, view):
        return jax.nn.one_hot(view.legal.argmax(-1), 7)


def test_openings_vary_the_games_of_deterministic_agents_and_come_in_pairs():
    result = rnad_core.match(game_of("connect_four"), Leftmost(), Leftmost(), games=200)
    seats = result.by_seat
    assert result.mean_return == 0 and 0.1 < seats["first_seat_win"] < 0.9
    assert seats["first_seat_win"] == seats["second_seat_loss"]


def test_a_connect_four_agent_plays_in_openspiel():
    game = game_of("connect_four")
    agent = random_agent(game)
    policy = rnad_core.openspiel_policy(agent)
    state = policy.game.new_initial_state().child(3).child(0)
    ours = Bot(agent, game).policy(game.position("41"))
    assert policy.action_probabilities(state) == pytest.approx(
        {m.actions[0]: p for m, p in ours.items()}
    )
    assert Bot(agent, game).choose(game.position("41"), random.Random(0))[0] in ours


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("leduc_poker", "hidden information"),
        ("junqi(board=tiny)", "cheating"),
        ("chess", "on the host"),
    ],
)
def test_search_is_refused_where_it_cannot_be_fair(name, reason):
    with pytest.raises(rnad_core.RnadError, match=reason):
        run_settings(game_of(name), learner="alphazero")
    with pytest.raises(rnad_core.RnadError, match=reason):
        rnad_core.make_agent("mcts", game_of(name))


def test_in_a_one_player_game_a_search_is_scored_as_its_own_greedy_form():
    game = game_of("corridor")
    figures = rnad_core.score(game, rnad_core.make_agent("mcts+8", game), games=8)
    assert figures["mean_return_low"] < figures["mean_return"] == figures["greedy_return"]
    assert figures["greedy_return_low"] == figures["mean_return_low"]
