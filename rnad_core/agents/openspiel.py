"""Trained agents in OpenSpiel's own terms, for its algorithms and its other bots."""

import random
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import numpy as np

from rnad_core.agents.adviser import Adviser
from rnad_core.agents.base import act
from rnad_core.agents.baselines.catalog import with_search
from rnad_core.agents.catalog import require_guide
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.search.mcts import Search, Simulations
from rnad_core.agents.tabular import slot_finder
from rnad_core.errors import RnadError
from rnad_core.games.base import GameSettings
from rnad_core.games.catalog import build_game, own_game, read_position
from rnad_core.games.openspiel import loading
from rnad_core.games.openspiel.host import show
from rnad_core.networks.base import remembers
from rnad_core.settings import parse_value

_Answer: TypeAlias = Callable[[loading.SpielState, int], Any]
"""From a state and a player to a probability for every action."""


def openspiel_policy(agent: NetworkAgent, *, simulations: int | None = None) -> Any:
    """An `open_spiel.python.policy.Policy` for both seats, with a search if given `simulations`.

    Its `game` attribute is the game to use it on: the turn-based form of a simultaneous one. An
    agent for our `connect_four` plays OpenSpiel's.
    """
    from open_spiel.python.policy import Policy

    signature = agent.signature
    if own_game(signature.game) and signature.game != "connect_four":
        raise RnadError(f"{signature.game} is not one of OpenSpiel's games; use `match` instead")
    rules = loading.load(signature.game, signature.input)
    simulations = parse_value(Simulations | None, simulations or None, "simulations")
    if simulations or own_game(signature.game):
        answer = _at_our_board(agent, simulations)
    else:
        answer = _from_tensors(agent, rules)

    class AgentPolicy(Policy):
        def action_probabilities(
            self, state: loading.SpielState, player_id: int | None = None
        ) -> dict[int, float]:
            player = state.current_player() if player_id is None else player_id
            actions = np.array(state.legal_actions(player), int)
            chances = np.asarray(answer(state, player), np.float64)[actions]
            return dict(zip(actions.tolist(), (chances / chances.sum()).tolist(), strict=True))

    return AgentPolicy(rules.game, [0, 1])


def openspiel_bot(agent: NetworkAgent, seed: int = 0, *, simulations: int | None = None) -> Any:
    """A `pyspiel.Bot` that samples the agent's policy, from whichever seat it is given."""
    import pyspiel

    policy, dice = openspiel_policy(agent, simulations=simulations), random.Random(seed)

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


def _from_tensors(agent: NetworkAgent, rules: loading.Rules) -> _Answer:
    """An agent with memory first lives through the player's earlier turns."""
    complete = slot_finder(agent.signature) if agent.network.needs_slots else lambda view: view

    def answer(state: loading.SpielState, player: int) -> Any:
        memory, past, turns = agent.initial_memory(1), rules.game.new_initial_state(), []
        for action in () if memory is None else state.history():
            turns += [past.clone()] * (past.current_player() == player)
            past.apply_action(action)
        for turn in (*turns, state):
            view = complete(show(rules, [turn], [player]))
            policy, memory = act(agent, view, memory, jax.random.key(0))
        return policy[0]

    return answer


def _at_our_board(agent: NetworkAgent, simulations: int | None) -> _Answer:
    settings = GameSettings(agent.signature.game, input=agent.signature.input)
    game, start = build_game(settings), read_position(settings)
    if simulations:
        require_guide("this agent", agent.network)
    adviser = Adviser(with_search(agent, game, Search(simulations)) if simulations else agent, game)

    def answer(state: loading.SpielState, player: int) -> Any:
        position, policy = start, np.zeros(agent.signature.actions)
        adviser.forget()
        for action in state.history():
            if remembers(agent.network):
                adviser.choose(position, random.Random(0))
            position = position.after(action)
        for move, share in adviser.policy(position).items():
            policy[move.actions] = share
        return policy

    return answer
