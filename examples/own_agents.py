"""Agents of one's own. With `modules: [own_agents.py]`, each name works as a baseline's does."""

from typing import Any

from open_spiel.python.algorithms import mcts
from open_spiel.python.policy import FirstActionPolicy

from rnad_core import Decision, RnadError

PASS, BET = 0, 1


class Bluffer:
    """A script for Kuhn poker. It is the equilibrium in which the first player never bets first."""

    def __init__(self, game: Any) -> None:
        if str(game) != "kuhn_poker()":
            raise RnadError(f"it knows only Kuhn poker, not {game}; name another agent")

    def choose(self, decision: Decision) -> int | dict[int, float]:
        """The tensor holds the seat, the card, and a pass and a bet for each of three turns."""
        card = "JQK"[decision.observation[2:5].argmax()]
        passes, bets = decision.observation[5:11].reshape(3, 2).sum(0)
        if bets:
            share = {"J": 0, "Q": 1 / 3, "K": 1}[card]
        elif passes:
            share = {"J": 1 / 3, "Q": 0, "K": 1}[card]
        else:
            return PASS
        return {BET: share, PASS: 1 - share}


class Cycler:
    """Takes its first legal action, then its second, and so on, in any game."""

    memory_size = 1

    def choose(self, decision: Decision) -> int:
        turns = int(decision.memory[0])
        decision.memory[0] += 1
        return decision.legal_actions[turns % len(decision.legal_actions)]


def uct(game: Any, rng: Any) -> Any:
    """OpenSpiel's own search, for its games of perfect information."""
    playouts = mcts.RandomRolloutEvaluator(n_rollouts=1, random_state=rng)
    return mcts.MCTSBot(game, uct_c=2, max_simulations=50, evaluator=playouts, random_state=rng)


AGENTS = {"bluffer": Bluffer, "cycler": Cycler, "first_action": FirstActionPolicy, "uct": uct}
