"""Train and evaluate game-playing agents in JAX.

The names in `__all__` are the public interface. They load on first use, so that importing the
package does not start JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

from rnad_core.errors import RnadError

if TYPE_CHECKING:
    from rnad_core.agents.catalog import make_agent
    from rnad_core.agents.checkpoint import load_agent
    from rnad_core.agents.openspiel import openspiel_bot, openspiel_policy
    from rnad_core.api import train
    from rnad_core.evaluation.best_response import nash_conv
    from rnad_core.evaluation.matches import match
    from rnad_core.evaluation.scores import score
    from rnad_core.games.catalog import make_game

__all__ = [
    "RnadError",
    "load_agent",
    "make_agent",
    "make_game",
    "match",
    "nash_conv",
    "openspiel_bot",
    "openspiel_policy",
    "score",
    "train",
]

_HOMES = {
    "load_agent": "agents.checkpoint",
    "make_agent": "agents.catalog",
    "make_game": "games.catalog",
    "match": "evaluation.matches",
    "nash_conv": "evaluation.best_response",
    "openspiel_bot": "agents.openspiel",
    "openspiel_policy": "agents.openspiel",
    "score": "evaluation.scores",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rnad_core' has no attribute '{name}'")
    return getattr(importlib.import_module(f"rnad_core.{_HOMES[name]}"), name)
