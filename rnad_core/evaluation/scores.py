"""An agent's mean return in a one-player game: exactly if the game can, or else by episodes."""

from typing import Protocol, runtime_checkable

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from rnad_core.agents.base import Agent, Reactive, is_reactive, policy_of
from rnad_core.agents.network import Greedy
from rnad_core.agents.search.mcts import SearchAgent
from rnad_core.catalog.agents import require_fit
from rnad_core.errors import surfacing_agent_errors
from rnad_core.evaluation.intervals import bounded_mean
from rnad_core.evaluation.matches import Games, play_in_batches
from rnad_core.games.base import AnyGame
from rnad_core.rollout.base import draw_deals
from rnad_core.settings import Seed, parse_value
from rnad_core.types import Deals, View


@runtime_checkable
class Solved(Protocol):
    """A one-player game that can work out a policy's return from its table of views."""

    @property
    def views(self) -> View: ...

    def expected_returns(self, policy: Float[np.ndarray, "N A"]) -> dict[str, float]:
        """For each set of starts, by the prefix of its figures. The usual set has none."""


def score(game: AnyGame, agent: Agent, *, games: int = 1_000, seed: int = 0) -> dict[str, float]:
    """`mean_return` of the agent's own policy, and `greedy_return` of its likeliest actions.

    A sampled figure comes with `_low` and `_high`, the ends of its 95% interval.
    """
    require_fit(agent, game.info)
    game.info.require_players(1, "a score")
    games, seed = parse_value(Games, games, "games"), parse_value(Seed, seed, "seed")
    deal_key, key = jax.random.split(jax.random.key(np.uint32(seed)))
    return score_on(game, agent, draw_deals(deal_key, games), key)


@surfacing_agent_errors()
def score_on(game: AnyGame, agent: Agent, deals: Deals, key: PRNGKeyArray) -> dict[str, float]:
    figures: dict[str, float] = {}
    info = game.info
    least = -info.largest_payoff if info.least_payoff is None else info.least_payoff
    forms = {"mean_return": agent}
    if isinstance(agent, Reactive):
        forms["greedy_return"] = Greedy(agent)
    for name, form in forms.items():
        if isinstance(game, Solved) and is_reactive(form):
            exact = game.expected_returns(np.asarray(policy_of(form, game.views), np.float64))
            figures |= {prefix + name: value for prefix, value in exact.items()}
            continue
        returns = np.concatenate(
            [paid[:, 0] for _, paid in play_in_batches(game, (form,), deals, key)]
        )
        figures[name] = float(returns.mean())
        low, high = bounded_mean(returns, np.arange(len(returns)), least, info.largest_payoff)
        figures |= {f"{name}_low": low, f"{name}_high": high}
    if isinstance(agent, SearchAgent):
        # A search settles on one move, so it is its own greedy form.
        figures |= {name.replace("mean", "greedy"): value for name, value in figures.items()}
    return figures
