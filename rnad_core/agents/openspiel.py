"""Trained agents in OpenSpiel's own terms, for its algorithms and its other bots."""

import random
from typing import Any

import numpy as np

from rnad_core.agents.base import policy_of
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.tabular import slot_finder
from rnad_core.games.openspiel import loading
from rnad_core.games.openspiel.host import show


def openspiel_policy(agent: NetworkAgent) -> Any:
    """An `open_spiel.python.policy.Policy` for both seats.

    Its `game` attribute is the game to use it on: the turn-based form of a simultaneous one.
    """
    from open_spiel.python.policy import Policy

    rules = loading.load(agent.signature.game, agent.signature.input)
    complete = slot_finder(agent.signature) if agent.network.needs_slots else lambda view: view

    class AgentPolicy(Policy):
        def action_probabilities(
            self, state: loading.SpielState, player_id: int | None = None
        ) -> dict[int, float]:
            player = state.current_player() if player_id is None else player_id
            view = complete(show(rules, [state], [player]))
            actions = np.flatnonzero(view.legal[0])
            chances = np.asarray(policy_of(agent, view), np.float64)[0, actions]
            return dict(zip(actions.tolist(), (chances / chances.sum()).tolist(), strict=True))

    return AgentPolicy(rules.game, [0, 1])


def openspiel_bot(agent: NetworkAgent, seed: int = 0) -> Any:
    """A `pyspiel.Bot` that samples the agent's policy, from whichever seat it is given."""
    import pyspiel

    policy, dice = openspiel_policy(agent), random.Random(seed)

    class AgentBot(pyspiel.Bot):
        def restart_at(self, state: loading.SpielState) -> None:
            """The policy needs nothing but the state."""

        def provides_policy(self) -> bool:
            return True

        def get_policy(self, state: loading.SpielState) -> list[tuple[int, float]]:
            return list(policy.action_probabilities(state).items())

        def step_with_policy(
            self, state: loading.SpielState
        ) -> tuple[list[tuple[int, float]], int]:
            choices = self.get_policy(state)
            actions, chances = zip(*choices, strict=True)
            return choices, dice.choices(actions, chances)[0]

        def step(self, state: loading.SpielState) -> int:
            return self.step_with_policy(state)[1]

    return AgentBot()
