"""How a game brings parts of its own. General code asks for them here, and names no game."""

import dataclasses
import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

from rnad_core.errors import RnadError


class OwnSolver(NamedTuple):
    """An exact solver that needs no tree."""

    name: str
    build: Callable[[Any], Any]
    """From the `GameInfo` to an `agents.solving.Solver`."""
    states: int = 0
    """The information states that each solve visits."""
    memory: int = 0
    memory_per_agent: int = 0
    """The bytes that it needs, and those that each entrant of a round robin adds."""
    holds_policies: bool = False
    """Whether it is a `SequenceSolver`, on which the baseline `cfr` can run."""
    refusal: str | None = None
    """The cause and the remedy, if the game is beyond it on this machine."""


@dataclasses.dataclass(frozen=True)
class Family:
    """A game's `info.family`. This one brings nothing, and a subclass overrides what it has.

    An attribute may become a property. The parts' types belong to higher layers, so each
    docstring names its own.
    """

    baselines: ClassVar[Any] = {}
    """Its `heuristic` and its `greedy`, each written like an entry of a module's `AGENTS`. Our
    games keep them in a top-level dict `BASELINES`, so that editing one retrains nothing else."""
    trained: ClassVar[Any] = None
    """The `Path` of the checkpoint that the name `trained` stands for in this game."""
    squares: ClassVar[Any] = None
    """The board, for the network `squares`: a `games.base.Squares`."""
    deck: ClassVar[Any] = None
    """The cards, for the network `cards`: a `networks.cards.Deck`."""
    big_blind: ClassVar[Any] = None
    """In poker, the payoff whose thousandths are the unit mbb. With antes alone, it is the ante."""
    critics: ClassVar[Any] = {}
    """By the value of the key `critic`: from `critic_hidden` to a `networks.critic.Critic`."""
    auxiliaries: ClassVar[Any] = {}
    """What trains beside a learner, by name: subclasses of `learners.auxiliary.Auxiliary`."""
    solver: ClassVar[Any] = None
    """An `OwnSolver`."""
    response_keys: ClassVar[Any] = {}
    """R-NaD's tuned keys for learning a best response."""
    repeats_views: ClassVar[bool] = False
    """Whether many of a batch's views are equal, so that it pays a CPU to look for them."""
    mirrors_openspiel: ClassVar[bool] = False
    """Whether OpenSpiel has a game of the same name, with the same actions."""

    def defaults(self, learner: str, given: Mapping[str, Any], game: Any) -> dict[str, Any]:
        """Tuned keys for that learner, from the run's `given` keys and the `GameInfo`."""
        return {}

    def faults(self, game: Any) -> Iterable[str]:
        """What `check_game` should list, beyond the contract of every game."""
        return ()

    def adapt(self, agent: Any, game: Any) -> Any:
        """A `NetworkAgent` of another form of the game, made to play this `GameInfo`, or None."""

    def form_of(self, trained_on: str) -> str | None:
        """If it has forms: the name of this game, in the form that the named one has."""

    def protocol(self) -> Any:
        """The `Protocol` by which programs play it, or None for that of JSON lines."""

    def heat_maps(self, game: Any, agent: Any) -> dict[str, dict[str, float]]:
        """For the report: by kind of piece and by square, how often the agent deploys one there."""
        return {}

    def port(self, game: Any) -> Any:
        """For one of OpenSpiel's games: the same `Game` in JAX, or None. Its `info` is this one,
        corrected where OpenSpiel only gives a bound."""

    def scene(self, state: Any, player: int | None) -> Any:
        """For one of OpenSpiel's games: a `Scene` of the `pyspiel.State`, or None."""

    def event(self, state: Any, player: int | None) -> str | None:
        """For one of OpenSpiel's games: what the player saw of the state's last action."""


def allows_critic(given: Mapping[str, Any]) -> bool:
    """For a game's `defaults`: whether none of the run's `given` keys rules a critic out."""
    return given.get("returns") != "vtrace" and not given.get("offline_updates")


def check_family(family: Any) -> None:
    """Refuses one that a user wrote wrongly, before any of its parts is used."""
    if not isinstance(family, Family):
        raise RnadError("info.family is no Family", "give an instance of rnad_core.Family")
    name, parts = type(family).__name__, [x for x in vars(Family) if not x.startswith("_")]
    for own in (x for x in dir(family) if x not in parts and not x.startswith("_")):
        for meant in difflib.get_close_matches(own, parts, 1, 0.9):
            raise RnadError(f"{name}.{own} is no part of a family", f"did you mean '{meant}'?")
    for part in parts:
        usual, found = getattr(Family(), part), getattr(family, part)
        if callable(usual):
            arguments = inspect.signature(usual).parameters
            try:
                inspect.signature(found).bind(*arguments)
            except TypeError:
                remedy = f"write `def {part}(self, {', '.join(arguments)})`"
                raise RnadError(f"{name}.{part} cannot be called", remedy) from None
        if isinstance(usual, Mapping) and not isinstance(found, Mapping):
            raise RnadError(f"{name}.{part} is no dict", "make it one, or a property that is one")
    for stray in sorted(family.baselines.keys() - {"heuristic", "greedy"}, key=str):
        remedy = "call it heuristic or greedy, or put it in the module's AGENTS"
        raise RnadError(f"{name}.baselines has {stray!r}", remedy)
    try:
        hash(family)
    except TypeError:
        raise RnadError(f"{name} cannot be hashed", "give it no field that can change") from None
