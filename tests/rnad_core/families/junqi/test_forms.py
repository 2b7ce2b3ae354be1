"""An agent of one form of Junqi, in the other."""

import jax
import numpy as np
import pytest

import rnad_core
from rnad_core.agents.base import Uniform
from rnad_core.rollout.decisions import from_trajectory
from tests.kit import game_of, play, random_agent

FORMS = ("split", "whole")


@pytest.mark.slow
@pytest.mark.parametrize(("own", "other"), [FORMS, FORMS[::-1]])
def test_an_adapted_agent_is_exactly_as_exploitable(own, other):
    """NashConv depends on the chance of every move in every position, and on nothing else."""
    home, away = (game_of(f"junqi(board=tiny,max_moves=4,moves={x})") for x in (own, other))
    agent = random_agent(home)
    wanted = rnad_core.nash_conv(home, agent)
    found = rnad_core.nash_conv(away, rnad_core.make_agent(agent, away))
    assert found == pytest.approx(wanted, abs=1e-5)
    assert wanted != pytest.approx(rnad_core.nash_conv(home, Uniform()), abs=1e-2)


def test_a_split_agents_whole_moves_are_drawn_with_their_probabilities():
    """To act, the adapter draws an origin, and asks only about that one."""
    split, whole = (game_of(f"junqi(board=tiny,moves={x})") for x in FORMS)
    agent = rnad_core.make_agent(random_agent(split), whole)
    views = from_trajectory(play(whole, (Uniform(),), 2)).view
    keys = jax.random.split(jax.random.key(0), 2_000)
    drawn = jax.jit(jax.vmap(lambda key: agent.act(views, agent.initial_memory(1), key)[0]))(keys)
    np.testing.assert_allclose(drawn.sum(-1), 1, atol=1e-5)
    np.testing.assert_allclose(drawn.mean(0), jax.jit(agent.policy)(views), atol=0.05)
    assert drawn.std(0).max() > 0.1


def test_an_agent_of_another_board_is_still_refused():
    agent = random_agent(game_of("junqi(board=tiny)"))
    with pytest.raises(rnad_core.RnadError, match=r"junqi\(board=tiny\)"):
        rnad_core.make_agent(agent, game_of("junqi(board=mid,moves=whole)"))
