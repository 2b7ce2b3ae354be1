"""An OpenSpiel `Policy` or `Bot` as an agent. It reads OpenSpiel's states, outside JAX."""

import dataclasses
import inspect
import random
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from rnad_core.agents.base import Follower, OnHost
from rnad_core.agents.custom.answers import running, to_policy
from rnad_core.errors import AgentError
from rnad_core.games.base import Turn
from rnad_core.games.openspiel.host import OpenSpielBatch, resolve_chance
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.types import Deals

_AUDIT_GAMES, _AUDIT_DECISIONS = 24, 4


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class OpenSpielAgent(OnHost):
    name: str
    rules: Rules
    make: Callable[[int, int], Any]
    """Takes a player and a seed, and gives a new `Bot`, or the one `Policy`."""
    is_bot: bool

    def follow(self, deals: Deals, key: PRNGKeyArray) -> Follower:
        batch = OpenSpielBatch(self.rules, np.asarray(deals))
        seeds = np.asarray(jax.random.randint(key, (len(deals),), 0, 2**30))
        seeded = [SeededAgent(self, seed) for seed in seeds.tolist()]

        def answer(turn: Turn, row: int) -> Float[np.ndarray, " A"]:
            return seeded[turn.games[row]].policy(batch.state(turn.games[row]))

        return Follower(batch, answer)

    def audit(self) -> None:
        """Refuses an agent that its seed does not fix, or that reads hidden cards or moves."""
        known: dict[tuple[int, str], np.ndarray] = {}
        has_strings = self.rules.game.get_type().provides_information_state_string
        for state, policy in self._openings():
            if has_strings and not self.rules.hides_nothing:
                seen = state.current_player(), state.information_state_string()
                self.require_same(policy, known.setdefault(seen, policy))

    def _openings(self) -> Iterator[tuple[SpielState, np.ndarray]]:
        """Its first decisions against a random player, made twice over with one seed."""
        rng = random.Random(0)
        for game in range(_AUDIT_GAMES):
            state = self.rules.game.new_initial_state()
            twins = SeededAgent(self, 0), SeededAgent(self, 0)
            for _ in range(_AUDIT_DECISIONS):
                resolve_chance(state, rng)
                if state.is_terminal():
                    break
                if state.current_player() != game % 2:
                    state.apply_action(rng.choice(state.legal_actions()))
                    continue
                policy, again = (twin.policy(state) for twin in twins)
                if not np.allclose(policy, again):
                    raise AgentError(
                        f"{self.name} gave two answers to one state; take `seed` or `rng` as an "
                        "argument, and draw all its random numbers from that"
                    )
                yield state, policy
                state.apply_action(rng.choices(range(len(policy)), policy.tolist())[0])

    def require_same(self, policy: np.ndarray, other: np.ndarray) -> None:
        """Refuses different answers to two states of one information state."""
        if not np.allclose(policy, other, atol=1e-5):
            raise AgentError(
                f"{self.name} plays differently in two states that its player cannot tell apart, "
                "so it reads hidden information; let it use its own information state alone"
            )


class SeededAgent:
    """The agent with one seed, in both seats. It may be asked about any state, in any order.

    A bot keeps state of its own, so it is taken through the game as `evaluate_bots` would take it.
    Where a state does not continue the last one, a new bot begins again from the start.
    """

    def __init__(self, agent: OpenSpielAgent, seed: int) -> None:
        self._agent, self._seed = agent, seed
        self._seats: dict[int, _Seat] = {}
        self.calls = 0
        """The decisions put to a bot so far."""

    def policy(self, state: SpielState) -> Float[np.ndarray, " A"]:
        agent, player = self._agent, state.current_player()
        with running(agent.name):
            if agent.is_bot:
                answer = self._ask_bot(state, player)
            else:
                answer = agent.make(player, self._seed).action_probabilities(state.clone())
            return to_policy(answer, state.legal_actions(), agent.rules.signature.actions)

    def _ask_bot(self, state: SpielState, player: int) -> object:
        seat = self._seats.get(player)
        if seat is None or not seat.leads_to(state):
            bot = self._agent.make(player, 2 * self._seed + player)
            seat = self._seats[player] = _Seat(bot, player, self._agent.rules)
        before, answer = seat.calls, seat.answer(state)
        self.calls += seat.calls - before
        return answer


class _Seat:
    def __init__(self, bot: Any, player: int, rules: Rules) -> None:
        self._bot, self._player, self.calls = bot, player, 0
        self._state = rules.game.new_initial_state()
        self._decided: tuple[object, int] | None = None
        """The bot's answer at `_state` and the action that it believes it played, once asked."""
        self._has_policy = bot.provides_policy() or _in_python(bot, "step_with_policy")
        if _in_python(bot, "restart_at"):
            bot.restart_at(self._state.clone())
        else:
            bot.restart()

    def leads_to(self, state: SpielState) -> bool:
        past = self._state.history()
        return bool(state.history()[: len(past)] == past)

    def answer(self, state: SpielState) -> object:
        while len(history := self._state.history()) < len(wanted := state.history()):
            self._advance(wanted[len(history)])
        return self._decide()[0]

    def _decide(self) -> tuple[object, int]:
        if self._decided is None:
            self.calls += 1
            if self._has_policy:
                policy, action = self._bot.step_with_policy(self._state.clone())
                self._decided = dict(policy) or action, action
            else:
                self._decided = (self._bot.step(self._state.clone()),) * 2
        return self._decided

    def _advance(self, action: int) -> None:
        bot, mover, is_overruled = self._bot, self._state.current_player(), False
        if mover == self._player:
            is_overruled = self._decide()[1] != action
        else:
            bot.inform_action(self._state.clone(), mover, action)
        self._state, self._decided = self._state.child(action), None
        # A Python bot that has no `restart_at` would inherit one that raises.
        if is_overruled and (_in_python(bot, "restart_at") or not _in_python(bot, "step")):
            bot.restart_at(self._state.clone())


def _in_python(bot: Any, method: str) -> bool:
    return inspect.isfunction(getattr(type(bot), method, None))
