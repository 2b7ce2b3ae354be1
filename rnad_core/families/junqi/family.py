"""What Junqi brings, beyond what every game of hidden armies does."""

import dataclasses
from pathlib import Path
from typing import Any

from rnad_core.agents.base import Agent
from rnad_core.agents.network import NetworkAgent
from rnad_core.families.armies.family import ArmyFamily
from rnad_core.families.junqi.forms import in_form
from rnad_core.families.junqi.heuristic import JunqiHeuristic
from rnad_core.types import GameInfo


def _heuristic(game: Any) -> Agent:
    script = JunqiHeuristic(game.facts)
    return in_form(script, game) if game.moves == "whole" else script


BASELINES = {"heuristic": _heuristic}


class JunqiFamily(ArmyFamily):
    baselines = BASELINES
    trained = Path(__file__).parent / "trained"

    def adapt(self, agent: NetworkAgent, game: GameInfo) -> Agent | None:
        """If it learned this very Junqi in the other form. A table's rows belong to one form."""
        moves = "split" if self.game.moves == "whole" else "whole"
        fits = agent.signature.game == dataclasses.replace(self.game, moves=moves).info.name
        return in_form(agent, self.game) if fits and not agent.network.needs_slots else None
