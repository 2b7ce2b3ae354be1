"""What is measured of the exported agent while it trains."""

import jax
import numpy as np
from scipy.special import entr

from rnad_core.agents.base import Agent, Reactive, Uniform, policy_of
from rnad_core.evaluation import matches
from rnad_core.evaluation.best_response import EXACT_FIGURES, exploit
from rnad_core.games.base import AnyGame
from rnad_core.types import GameInfo, View

_SEED = 0x5EED
"""Every row of every run meets the same deals, so that curves differ by their agents alone."""


def figures_for(game: GameInfo, solve: bool = True) -> list[str]:
    """The measures of strength that a run's final row has, the most telling first."""
    if game.players == 1:
        return ["mean_return", "greedy_return"]
    return [*EXACT_FIGURES] * (solve and game.solvable) + ["mean_return", "win_rate_vs_uniform"]


class Monitor:
    def __init__(self, game: AnyGame, games: int, probes: View | None = None) -> None:
        self._game, self._games, self._probes = game, games, probes
        # Folded, so that no seed of a match or a tournament gives these deals.
        deal_key, self._key = jax.random.split(jax.random.fold_in(jax.random.key(_SEED), _SEED))
        self._deals = matches.tournament_deals(game.info, deal_key, games)

    def __call__(self, agent: Reactive, previous: Reactive, solve: bool = True) -> dict[str, float]:
        if self._game.info.players == 1:
            row = matches.score_on(self._game, agent, self._deals, self._key)
        else:
            row = self._against_uniform(agent, solve and self._game.info.solvable)
        if self._probes is not None:
            now, before = (np.float64(policy_of(a, self._probes)) for a in (agent, previous))
            row["probe_entropy"] = float(entr(now).sum(-1).mean())
            row["probe_drift"] = float(np.abs(now - before).sum(-1).mean() / 2)
        return row

    def merit(self, row: dict[str, float]) -> tuple[bool, float]:
        """Higher for a better agent. A row with an exact NashConv ranks above any without."""
        return (True, -row["nash_conv"]) if "nash_conv" in row else (False, row["mean_return"])

    def _against_uniform(self, agent: Reactive, solve: bool) -> dict[str, float]:
        """Only on a tree is the match exact, so that a curve is of one kind in every row."""
        game = self._game
        if game.info.tabulated:
            pair: dict[str, Agent] = {"agent": agent, "uniform": Uniform()}
            meetings, exploitations = matches.exact_round_robin(game, pair)
            meeting = meetings["agent", "uniform"]
            row = exploitations["agent"].figures() if solve else {}
        else:
            meeting = matches.sampled_meeting(
                game, agent, Uniform(), self._deals, self._games, self._key
            )
            row = exploit(game, agent).figures() if solve else {}
        result = meeting.result().flat()
        for end in ("",) if self._game.info.tabulated else ("", "_low", "_high"):
            row[f"win_rate_vs_uniform{end}"] = result[f"win{end}"]
            row[f"mean_return{end}"] = result[f"mean_return{end}"]
        return row
