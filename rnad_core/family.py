"""How a game brings parts of its own. General code asks for them here, and names no game."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any


@dataclasses.dataclass(frozen=True)
class Family:
    """A game's `info.family`. This one brings nothing, and a subclass overrides what it has.

    The parts' interfaces belong to higher layers, so each docstring names its own.
    """

    @property
    def squares(self) -> Any:
        """The board, for the network `squares`: a `games.squares.Squares`."""

    @property
    def critics(self) -> Mapping[str, Any]:
        """By the value of the key `critic`: from `critic_hidden` to a `networks.critic.Critic`."""
        return {}

    @property
    def auxiliaries(self) -> Mapping[str, Any]:
        """What trains beside a learner, by name: subclasses of `learners.auxiliary.Auxiliary`."""
        return {}

    def defaults(self, learner: str, given: Mapping[str, Any], game: Any) -> dict[str, Any]:
        """Tuned keys for that learner, from the run's `given` keys and the `GameInfo`."""
        return {}

    def faults(self, game: Any) -> Iterable[str]:
        """What `check_game` should list, beyond the contract of every game."""
        return ()
