"""The search that suits a game: a tree search if nothing is hidden, and otherwise rollouts."""

from typing import Any

import jax.numpy as jnp

from rnad_core.agents.base import Agent
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.search.critics import Critics, NetworkGuide
from rnad_core.agents.search.lookahead import HostLookahead, Lookahead, Rollouts
from rnad_core.agents.search.mcts import Search, require_searchable, with_search
from rnad_core.agents.tabular import TabularAgent, as_table, tabulate
from rnad_core.catalog.games import own_game
from rnad_core.errors import RnadError
from rnad_core.games.tree.game import TreeSampler
from rnad_core.networks.base import Network, remembers
from rnad_core.types import GameInfo


def require_search(name: str, network: Network, game: GameInfo) -> None:
    """Refuses a network or a game that `searching` could not take."""
    if game.hides_nothing:
        require_searchable(game, name)
    elif game.tabulated:
        return
    elif not _has_sampler(game):
        remedy = "use a form that is small enough to tabulate, or no search"
        raise RnadError(
            f"{name} cannot search {game.name}, which has no sampler of hidden states; "
            + ("set backend and input to auto" if game.family.port(game) else remedy)
        )
    if remembers(network):
        raise RnadError(f"{name} has memory, which a search cannot carry; play it with no search")


def _has_sampler(game: GameInfo) -> bool:
    stepped = own_game(game.name) or (game.backend == "device" and game.family.port(game))
    return getattr(stepped, "sampler", None) is not None


def searching(agent: NetworkAgent, critics: Critics, game: Any, simulations: int) -> Agent:
    """On a tabulated game the result is a table, so its matches and NashConv stay exact."""
    info = game.info
    if info.hides_nothing:
        return with_search(NetworkGuide(agent, critics), game, Search(simulations))
    if info.tabulated:
        table = tabulate(game, agent)
        sampler = TreeSampler.of(game.exact.tree, table)
        rollouts = Rollouts.of(simulations, info, has_critic=False)
        search = Lookahead(TabularAgent(jnp.asarray(table)), Critics(), game, sampler, rollouts)
        return as_table(game, search)
    if info.backend == "host":
        shape = critics.shape
        unit = shape.unit(info) if shape and shape.kind == "value" else 0.0
        rollouts = Rollouts.of(simulations, info, has_critic=unit > 0)
        return HostLookahead(agent, game, game.sampler, rollouts, unit)
    rollouts = Rollouts.of(simulations, info, has_critic=bool(critics.shape))
    return Lookahead(agent, critics, game, game.sampler, rollouts)
