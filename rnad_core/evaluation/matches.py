"""Two agents against each other, with equal time in each seat: exactly, or by sampled games."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, NamedTuple, TypeAlias

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from rnad_core.agents.base import Agent
from rnad_core.agents.catalog import require_fit
from rnad_core.agents.tabular import tabulate
from rnad_core.games.base import AnyGame
from rnad_core.games.sequence_form import SequenceForm
from rnad_core.games.tree_game import TreeGame
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.settings import Range, Seed, parse_value
from rnad_core.types import Deals

Games = Annotated[int, Range(1, 10_000_000)]

_BATCH = 1_024
"""Games in play at once, which bounds a long match's memory."""

_Listener: TypeAlias = Callable[[int], None] | None
"""Is told the number of games played so far."""


class Result(NamedTuple):
    """From the first agent's side. A win is a positive return; the three shares sum to one."""

    games: int | None
    """None if the result is exact."""
    win: float
    draw: float
    loss: float
    mean_return: float

    def reversed(self) -> "Result":
        return Result(self.games, self.loss, self.draw, self.win, 0.0 - self.mean_return)


def match(
    game: AnyGame, first: Agent, second: Agent, *, games: int = 1_000, seed: int = 0
) -> Result:
    """Plays sampled games. Each deal is played twice, with the seats exchanged."""
    for agent in (first, second):
        require_fit(agent, game.info)
    games, seed = parse_value(Games, games, "games"), parse_value(Seed, seed, "seed")
    return seeded_match(game, first, second, games, seed)


def seeded_match(
    game: AnyGame, first: Agent, second: Agent, games: int, seed: int, on_progress: _Listener = None
) -> Result:
    deal_key, play_key = jax.random.split(jax.random.key(np.uint32(seed)))
    deals = paired_deals(deal_key, games)
    return sampled_match(game, first, second, deals, games, play_key, on_progress)


def paired_deals(key: PRNGKeyArray, games: int) -> Deals:
    return draw_deals(key, -(-games // 2))


def sampled_match(
    game: AnyGame,
    first: Agent,
    second: Agent,
    deals: Deals,
    games: int,
    key: PRNGKeyArray,
    on_progress: _Listener = None,
) -> Result:
    """Plays each game to its end. If `games` is odd, `first` has the first seat once more."""
    rollout, returns, done = make_rollout(game), [], 0
    for seat, agents in enumerate([(first, second), (second, first)]):
        own = np.asarray(deals)[: (games + 1 - seat) // 2]
        for start in range(0, len(own), _BATCH):
            batch_key = jax.random.fold_in(key, 2 * start + seat)
            batch = jax.device_put(own[start : start + _BATCH])
            returns.append(np.asarray(rollout.returns(agents, batch, batch_key))[:, seat])
            done += len(batch)
            if on_progress:
                on_progress(done)
    played = np.concatenate(returns).astype(np.float64)
    return _summarise(played, np.ones(games), games)


def round_robin(
    game: AnyGame, agents: Mapping[str, Agent], deals: Deals, games: int, key: PRNGKeyArray
) -> Iterator[tuple[str, str, Result]]:
    """Each pair once: exactly on a compiled game, and otherwise `games` games on the same deals."""
    pairs = itertools.combinations(agents, 2)
    if not isinstance(game, TreeGame):
        for a, b in pairs:
            yield a, b, sampled_match(game, agents[a], agents[b], deals, games, key)
        return
    form = game.exact.sequence_form
    reach = {name: _reach(form, tabulate(game, agent)) for name, agent in agents.items()}
    returns = form.returns.T.reshape(-1)
    for a, b in pairs:
        yield a, b, _summarise(returns, (form.chance * reach[a] * reach[b][::-1]).reshape(-1), None)


def _reach(form: SequenceForm, policy: Float[np.ndarray, "S A"]) -> Float[np.ndarray, "P Z"]:
    """From each seat, the policy's share in the probability of each finished game."""
    return np.stack([own.plan(own.choices(policy))[own.at_end] for own in form.players])


def _summarise(returns: np.ndarray, weights: np.ndarray, games: int | None) -> Result:
    outcomes = (returns > 0, returns == 0, returns < 0, returns)
    return Result(games, *(float(np.sum(weights * x) / weights.sum()) for x in outcomes))
