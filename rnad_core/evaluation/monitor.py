"""What is measured of the exported agent while it trains."""

import jax
import numpy as np
from scipy.special import entr

from rnad_core.agents.base import Agent, Reactive, policy_of
from rnad_core.agents.baselines import Uniform
from rnad_core.evaluation.best_response import nash_conv
from rnad_core.evaluation.matches import paired_deals, round_robin
from rnad_core.games.base import AnyGame
from rnad_core.types import GameInfo, View

_SEED = 0x5EED
"""Every row of every run meets the same deals, so that curves differ by their agents alone."""


def figures_for(game: GameInfo) -> list[str]:
    """The measures of strength that every row has, the most telling first."""
    return ["nash_conv"] * game.solvable + ["return_vs_uniform", "win_rate_vs_uniform"]


class Monitor:
    def __init__(self, game: AnyGame, games: int, probes: View | None = None) -> None:
        self._game, self._games, self._probes = game, games, probes
        deal_key, self._key = jax.random.split(jax.random.key(_SEED))
        self._deals = paired_deals(deal_key, games)

    def __call__(self, agent: Reactive, previous: Reactive) -> dict[str, float]:
        row = {"nash_conv": nash_conv(self._game, agent)} if self._game.info.solvable else {}
        pair: dict[str, Agent] = {"agent": agent, "uniform": Uniform()}
        ((_, _, meeting),) = round_robin(self._game, pair, self._deals, self._games, self._key)
        result = meeting.result().flat()
        for end in ("",) if self._game.info.compiled else ("", "_low", "_high"):
            row[f"win_rate_vs_uniform{end}"] = result[f"win{end}"]
            row[f"return_vs_uniform{end}"] = result[f"mean_return{end}"]
        if self._probes is not None:
            now, before = (np.float64(policy_of(a, self._probes)) for a in (agent, previous))
            row["probe_entropy"] = float(entr(now).sum(-1).mean())
            row["probe_drift"] = float(np.abs(now - before).sum(-1).mean() / 2)
        return row
