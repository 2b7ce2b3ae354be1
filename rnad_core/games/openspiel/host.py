"""OpenSpiel games stepped one by one on the host."""

import dataclasses
import itertools
import operator
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from rnad_core.games.base import Turn
from rnad_core.games.openspiel.loading import Rules, SpielState, centred_returns
from rnad_core.types import GameInfo, View


@dataclasses.dataclass(frozen=True)
class OpenSpielHost:
    rules: Rules
    info: GameInfo

    def deal(self, deals: np.ndarray) -> "OpenSpielBatch":
        return OpenSpielBatch(self.rules, deals)


class OpenSpielBatch:
    def __init__(self, rules: Rules, deals: np.ndarray) -> None:
        self._rules = rules
        self._rngs = [random.Random(high << 32 | low) for high, low in deals.tolist()]
        self._states = [rules.game.new_initial_state() for _ in self._rngs]
        self._returns = centred_returns if rules.payoff_sum else operator.methodcaller("returns")
        self._paid = np.zeros((len(deals), 2))
        for state, rng in zip(self._states, self._rngs, strict=True):
            resolve_chance(state, rng)
        self._live = [game for game, state in enumerate(self._states) if not state.is_terminal()]

    def state(self, game: int) -> SpielState:
        return self._states[game]

    def turn(self) -> Turn | None:
        if not self._live:
            return None
        states = [self._states[game] for game in self._live]
        movers = [state.current_player() for state in states]
        view = show(self._rules, states, movers)
        return Turn(np.array(self._live, np.int32), np.array(movers, np.int32), view)

    def observe(self, players: Int[np.ndarray, " live"]) -> Float[np.ndarray, "live O"]:
        return _observations(self._rules, [self._states[g] for g in self._live], players.tolist())

    def step(self, actions: Int[np.ndarray, " live"]) -> Float[np.ndarray, "live P"]:
        played, totals = self._live, []
        for game, action in zip(played, actions.tolist(), strict=True):
            state = self._states[game]
            state.apply_action(action)
            resolve_chance(state, self._rngs[game])
            totals.append(self._returns(state))
        self._live = [game for game in played if not self._states[game].is_terminal()]
        rewards = totals - self._paid[played]
        self._paid[played] = totals
        return rewards.astype(np.float32)


def show(rules: Rules, states: Sequence[SpielState], players: Sequence[int]) -> View:
    """What each state's player sees, in NumPy."""
    choices = [state.legal_actions(player) for state, player in zip(states, players, strict=True)]
    legal: Any = np.zeros((len(states), rules.signature.actions), bool)
    rows = np.repeat(np.arange(len(states)), [len(actions) for actions in choices])
    legal[rows, list(itertools.chain.from_iterable(choices))] = True
    return View(_observations(rules, states, players), legal)


def resolve_chance(state: SpielState, rng: random.Random) -> None:
    """Plays on until a player is to move, or the game is over."""
    while state.is_chance_node():
        outcomes, weights = zip(*state.chance_outcomes(), strict=True)
        state.apply_action(rng.choices(outcomes, weights)[0])


def _observations(rules: Rules, states: Sequence[SpielState], players: Sequence[int]) -> Any:
    (size,) = rules.signature.observation_shape
    numbers = itertools.chain.from_iterable(map(rules.observe, states, players))
    return np.fromiter(numbers, np.float32, size * len(states)).reshape(len(states), size)
