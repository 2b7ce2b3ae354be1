"""What Junqi brings, beyond what every game of hidden armies does."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rnad_core.agents.base import Agent
from rnad_core.agents.network import NetworkAgent
from rnad_core.families.armies.family import ArmyFamily
from rnad_core.families.junqi.forms import in_form
from rnad_core.families.junqi.heuristic import JunqiHeuristic
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.types import GameInfo

_LAYOUTS = 256


def _heuristic(game: Any) -> Agent:
    script = JunqiHeuristic(game.rules)
    return in_form(script, game.rules) if game.moves == "whole" else script


BASELINES = {"heuristic": _heuristic}


class JunqiFamily(ArmyFamily):
    baselines = BASELINES
    trained = Path(__file__).parent / "trained"

    def adapt(self, agent: NetworkAgent, game: GameInfo) -> Agent | None:
        """If it learned this very Junqi in the other form. A table's rows belong to one form."""
        moves = "split" if self.game.moves == "whole" else "whole"
        fits = agent.signature.game == dataclasses.replace(self.game, moves=moves).info.name
        return in_form(agent, self.game.rules) if fits and not agent.network.needs_slots else None

    def heat_maps(self, game: Any, agent: Agent) -> dict[str, dict[str, float]]:
        army, key = self.game.army, jax.random.key(0)
        played = make_rollout(game, 2 * len(army)).play((agent,), draw_deals(key, _LAYOUTS), key)
        placed = np.asarray(played.action)[: 2 * len(army)].reshape(len(army), -1)
        squares = {x: self.game.action_to_string(x).lstrip("@") for x in np.unique(placed).tolist()}
        by_kind = {kind: placed[np.equal(army, kind)] for kind in army}
        return {
            kind: {name: round(float((own == x).any(0).mean()), 3) for x, name in squares.items()}
            for kind, own in by_kind.items()
        }
