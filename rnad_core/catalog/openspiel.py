"""Trained agents in OpenSpiel's own terms, for its algorithms and its other bots."""

import random
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import jax
import numpy as np

from rnad_core.agents.base import act
from rnad_core.agents.bot import Bot
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.search.critics import Critics
from rnad_core.agents.search.mcts import Simulations
from rnad_core.catalog.agents import require_search, searching
from rnad_core.catalog.checkpoint import Slots
from rnad_core.catalog.games import build_game, own_game, read_position
from rnad_core.errors import RnadError
from rnad_core.games.base import GameSettings
from rnad_core.games.openspiel import loading
from rnad_core.games.openspiel.host import show
from rnad_core.settings import Range, parse_value

_Answer: TypeAlias = Callable[[loading.SpielState, int], Any]
"""From a state and a player to a probability for every action."""


def openspiel_policy(agent: NetworkAgent, *, simulations: int | None = None) -> Any:
    """An `open_spiel.python.policy.Policy` for both seats, with a search if given `simulations`.

    Its `game` attribute is the turn-based form of a simultaneous game, which OpenSpiel's algorithms
    need. It answers for the states of either form. An agent for a game of ours that OpenSpiel
    also has plays OpenSpiel's.
    """
    from open_spiel.python.policy import Policy

    if not isinstance(agent, NetworkAgent):
        raise RnadError("only a trained agent converts; give one from `train` or `load_agent`")
    signature = agent.signature
    if (own := own_game(signature.game)) and not own.info.family.mirrors_openspiel:
        raise RnadError(f"{signature.game} is not one of OpenSpiel's games; use `match` instead")
    rules = loading.load(signature.game, signature.input)
    simulations = parse_value(Simulations | None, simulations or None, "simulations")
    if simulations or own:
        answer = _at_our_board(agent, simulations)
    else:
        answer = _from_tensors(agent, rules)

    class AgentPolicy(Policy):
        def action_probabilities(
            self, state: loading.SpielState, player_id: int | None = None
        ) -> dict[int, float]:
            player = state.current_player() if player_id is None else player_id
            if player < 0:
                raise RnadError(
                    "no single player is to move in this state; in a simultaneous game, give "
                    "player_id to openspiel_bot or action_probabilities"
                )
            actions = np.array(state.legal_actions(player), int)
            if not len(actions):
                return {}
            policy = answer(_turn_based(rules, state, player), player)
            chances = np.asarray(policy, np.float64)[actions]
            return dict(zip(actions.tolist(), (chances / chances.sum()).tolist(), strict=True))

    return AgentPolicy(rules.game, [0, 1])


def openspiel_bot(
    agent: NetworkAgent,
    seed: int = 0,
    *,
    simulations: int | None = None,
    player_id: int | None = None,
) -> Any:
    """A `pyspiel.Bot` that samples the agent's policy, for whichever player is to move.

    A simultaneous state does not say whom the bot plays for, so there it needs `player_id`.
    """
    import pyspiel

    policy, rng = openspiel_policy(agent, simulations=simulations), random.Random(seed)
    seat = parse_value(Annotated[int, Range(0, 1)] | None, player_id, "player_id")

    class AgentBot(pyspiel.Bot):
        def restart_at(self, state: loading.SpielState) -> None:
            """The policy needs nothing but the state."""

        def provides_policy(self) -> bool:
            return True

        def get_policy(self, state: loading.SpielState) -> list[tuple[int, float]]:
            player = seat if state.is_simultaneous_node() else None
            return list(policy.action_probabilities(state, player).items())

        def step_with_policy(
            self, state: loading.SpielState
        ) -> tuple[list[tuple[int, float]], int]:
            if not (choices := self.get_policy(state)):
                return [], pyspiel.INVALID_ACTION
            actions, chances = zip(*choices, strict=True)
            return choices, rng.choices(actions, chances)[0]

        def step(self, state: loading.SpielState) -> int:
            return self.step_with_policy(state)[1]

    return AgentBot()


def _turn_based(rules: loading.Rules, state: loading.SpielState, player: int) -> loading.SpielState:
    """The player's turn in the form of the game that the agent was trained on."""
    kind = state.get_game().get_type()
    if kind.dynamics != type(kind).Dynamics.SIMULTANEOUS:
        return state
    turn = rules.game.new_initial_state()
    for step in state.full_history():
        # The turn-based form skips a player who has no legal action.
        if step.player == turn.current_player():
            turn.apply_action(step.action)
    if turn.current_player() != player:
        # The second player cannot see the first one's choice, so any will do.
        turn.apply_action(turn.legal_actions()[0])
    return turn


def _from_tensors(agent: NetworkAgent, rules: loading.Rules) -> _Answer:
    """An agent with memory first lives through the player's earlier turns."""
    complete = Slots(agent.signature).added_to if agent.network.needs_slots else lambda view: view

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
        require_search("this agent", agent.network, game.info)
    bot = Bot(
        searching(agent, Critics.own(agent), game, simulations) if simulations else agent, game
    )

    def answer(state: loading.SpielState, player: int) -> Any:
        caught_up, position = bot.after_history(start, state.history())
        policy = np.zeros(agent.signature.actions)
        for move, share in caught_up.policy(position).items():
            policy[move.actions] = share
        return policy

    return answer
