"""From a game's name to the game."""

import dataclasses
import functools

from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame, GameSettings
from rnad_core.games.openspiel import loading, survey
from rnad_core.games.openspiel.compiler import compile_tree
from rnad_core.games.openspiel.host import OpenSpielHost
from rnad_core.games.tree import Tree
from rnad_core.games.tree_game import compiled_game
from rnad_core.settings import parse
from rnad_core.types import GameInfo


def make_game(
    spec: str,
    *,
    backend: str = GameSettings.backend,
    input: str = GameSettings.input,
    max_histories: int = GameSettings.max_histories,
) -> AnyGame:
    """The game that a string such as `"goofspiel(num_cards=4)"` names.

    A game of up to about `max_histories` histories is compiled to arrays, and a bigger one is
    stepped on the host. `backend="tree"` or `"host"` insists on one of the two.
    """
    given = {"name": spec, "backend": backend, "input": input, "max_histories": max_histories}
    return build_game(parse(GameSettings, given))


def build_game(settings: GameSettings, tree: Tree | None = None) -> AnyGame:
    """Builds a game. Given its `tree`, a compiled game is not walked again."""
    info, rules = describe(settings), loading.load(settings.name, settings.input)
    if not info.compiled:
        return OpenSpielHost(rules, info)
    if tree is None:
        tree = compile_tree(rules, settings.max_histories)
    return compiled_game(tree, info)


@functools.lru_cache(maxsize=64)
def describe(settings: GameSettings) -> GameInfo:
    """Checks that a game can be played as asked, in a second or so, without compiling it."""
    rules = loading.load(settings.name, settings.input)
    typical_length = survey.typical_length(rules)
    compiled = settings.backend != "host" and survey.fits(rules, settings.max_histories)
    if settings.backend == "tree" and not compiled:
        raise RnadError(f"{_why_not_compiled(settings)}, or set backend to auto")
    return GameInfo(
        signature=rules.signature,
        players=rules.game.num_players(),
        longest=rules.game.max_game_length(),
        typical_length=typical_length,
        largest_payoff=max(rules.game.max_utility(), -rules.game.min_utility()) or 1.0,
        compiled=compiled,
        perfect_recall=rules.perfect_recall,
    )


def require_solvable(settings: GameSettings, purpose: str) -> None:
    """Refuses, before any compiling, a game on which `purpose` could not be computed exactly."""
    info = describe(settings)
    if not info.compiled:
        raise RnadError(f"{purpose} needs the whole tree, but {_why_not_compiled(settings)}")
    if not info.perfect_recall:
        raise RnadError(
            f"{purpose} needs perfect recall, which {info.name} lacks; use a form that has it"
        )


def _why_not_compiled(settings: GameSettings) -> str:
    if settings.backend == "host":
        return f"{settings.name} has backend set to host; set it to auto"
    return (
        f"{settings.name} is too big to compile: the limit is {settings.max_histories:,} "
        "histories; use a smaller game or raise max_histories"
    )


def same_game(first: str, second: str) -> bool:
    """Whether two strings name one game, as `kuhn_poker` and `kuhn_poker(players=2)` do."""
    return first == second or loading.identity(first) == loading.identity(second)


@dataclasses.dataclass(frozen=True)
class Listing:
    """One line of the catalogue: a game at its default settings, or why it cannot be played."""

    name: str
    info: GameInfo | None = None
    refusal: str | None = None


def list_games() -> list[Listing]:
    listings = []
    for name in loading.two_player_zero_sum_names():
        try:
            listings.append(Listing(name, info=describe(GameSettings(name))))
        except RnadError as error:
            listings.append(Listing(name, refusal=str(error)))
    return listings
