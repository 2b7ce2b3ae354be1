"""The rollout that suits a game."""

from rnad_core.games.base import AnyGame, HostGame
from rnad_core.rollout.base import Rollout
from rnad_core.rollout.device import DeviceRollout
from rnad_core.rollout.host import HostRollout


def make_rollout(game: AnyGame, max_decisions: int | None = None) -> Rollout:
    """Games are cut after `max_decisions`. Without it, they are played to their end."""
    horizon = min(game.info.longest, max_decisions or game.info.longest)
    return (
        HostRollout(game, horizon) if isinstance(game, HostGame) else DeviceRollout(game, horizon)
    )
