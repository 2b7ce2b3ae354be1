"""Where an agent deploys its pieces, for the report."""

from typing import Any

import jax
import numpy as np

from rnad_core.agents.base import Agent
from rnad_core.games.base import Game
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout

_GAMES = 256


def heat_maps(rules: Any, game: Game, agent: Agent) -> dict[str, dict[str, float]]:
    """For each kind, the share of layouts that have one on each square. `game` may be tabulated."""
    facts, key = rules.facts, jax.random.key(0)
    played = make_rollout(game, facts.placements).play((agent,), draw_deals(key, _GAMES), key)
    placed = np.asarray(played.action)[: facts.placements].reshape(len(facts.order), -1)
    squares = {x: rules.action_to_string(x).lstrip("@") for x in np.unique(placed).tolist()}
    return {
        f"{piece.name} ({piece.letter})": {
            name: round(float((placed[facts.order == kind] == x).any(0).mean()), 3)
            for x, name in squares.items()
        }
        for kind, piece in enumerate(facts.pieces)
    }
