"""From a game's name to the game."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

from rnad_core.errors import ErrorContext, RnadError, suggest, warn
from rnad_core.families.connect_four import ConnectFour
from rnad_core.families.dice.family import dice_family
from rnad_core.families.goofspiel import goofspiel_family
from rnad_core.families.junqi.game import Junqi
from rnad_core.families.pgx import FACTS, Pgx
from rnad_core.families.phantom.family import phantom_family
from rnad_core.families.poker.family import universal_poker_family
from rnad_core.families.poker.leduc import poker_family
from rnad_core.families.rummikub.game import Rummikub
from rnad_core.families.solo import CartPole, Corridor
from rnad_core.families.stratego.game import Stratego
from rnad_core.families.tafl.game import Tafl
from rnad_core.families.tafl.rules import RULE_SETS
from rnad_core.family import Family, check_family
from rnad_core.games.base import AnyGame, GameSettings
from rnad_core.games.centred import centred
from rnad_core.games.openspiel import loading, survey, tabulation
from rnad_core.games.openspiel.host import OpenSpielHost
from rnad_core.games.openspiel.position import OpenSpielPosition
from rnad_core.games.openspiel.tabulation import tabulate_tree
from rnad_core.games.text import spec
from rnad_core.games.text.jax_position import numbered_position
from rnad_core.games.text.position import Position
from rnad_core.games.tree.arrays import Tree
from rnad_core.games.tree.game import tabulated_game
from rnad_core.games.tree.walk import walk_tree
from rnad_core.settings import parse
from rnad_core.types import Backend, GameInfo, Signature

OWN_GAMES: dict[str, Any] = {
    "junqi": Junqi,
    "stratego": Stratego,
    "tafl": Tafl,
    "connect_four": ConnectFour,
    "rummikub": Rummikub,
    "cartpole": CartPole,
    "corridor": Corridor,
    "pgx": Pgx,
}
"""Each is a `Game` or a `HostGame`, and a frozen dataclass whose fields are its parameters. A
user's environment stands here as its `PettingZoo`."""

OPENSPIEL_FAMILIES: dict[str, Callable[[loading.Rules], Family]] = {
    "dark_hex": phantom_family,
    "phantom_ttt": phantom_family,
    "kuhn_poker": poker_family,
    "leduc_poker": poker_family,
    "universal_poker": universal_poker_family,
    "liars_dice": dice_family,
    "goofspiel": goofspiel_family,
}

FLAGSHIP = "junqi"
"""The game whose checkpoint `trained` stands for, where no game is named."""

_FORMS = {
    "junqi": [f"junqi(board={board})" for board in ("tiny", "mid", "standard")]
    + ["junqi(board=standard,moves=whole)"],
    "stratego": ["stratego", "stratego(army=barrage)", "stratego(rules=ucc)"],
    "rummikub": ["rummikub", "rummikub(features=tiles)"],
    "tafl": [f"tafl(rules={rules})" for rules in RULE_SETS],
    "pgx": [f"pgx:{name}" for name in FACTS],
}

_AUDITED_HISTORIES = 3_000
"""`describe` checks this many for perfect recall, and tabulating checks the rest. A game that is
read from a file is no bigger than the file, so `describe` checks it all."""


def make_game(
    spec: str,
    *,
    backend: str = GameSettings.backend,
    input: str = GameSettings.input,
    max_histories: int = GameSettings.max_histories,
) -> AnyGame:
    """The game that a string such as `"goofspiel(num_cards=4)"` or `"junqi(board=mid)"` names.

    A game of up to about `max_histories` histories is tabulated. A bigger one is stepped
    on the host if it is OpenSpiel's, and on the device if it is ours or we have its rules in JAX.
    `backend` insists on one.
    """
    given = {"name": spec, "backend": backend, "input": input, "max_histories": max_histories}
    return build_game(parse(GameSettings, given))


def build_game(settings: GameSettings, tree: Tree | None = None) -> AnyGame:
    """Builds a game. Given its `tree`, a tabulated game is not walked again."""
    if _is_from_file(settings):
        describe.cache_clear()
    info, limit = describe(settings), settings.max_histories
    if own := _own_with_input(settings):
        own = centred(own)
        return tabulated_game(tree or walk_tree(own, limit), info) if info.tabulated else own
    rules = loading.load(settings.name, settings.input)
    if not info.tabulated:
        return OpenSpielHost(rules, info) if info.backend == "host" else info.family.port(info)
    return tabulated_game(tree or tabulate_tree(rules, limit, solvable=info.solvable), info)


def read_position(settings: GameSettings, text: str | None = None) -> Position:
    """The position that the text describes, or else the game's start."""
    if own := _own_with_input(settings):
        return own.position(text) if hasattr(own, "position") else numbered_position(own, text)
    rules = loading.load(settings.name, settings.input)
    return OpenSpielPosition.read(rules, text, _family_of(rules))


def _family_of(rules: loading.Rules) -> Family:
    make = OPENSPIEL_FAMILIES.get(spec.short_name(rules.signature.game))
    return make(rules) if make else Family()


def own_game(name: str) -> Any:
    """One of our games, or None for one of OpenSpiel's."""
    short_name = spec.short_name(name)
    if short_name in OWN_GAMES:
        kind, given = OWN_GAMES[short_name], spec.parameters(name)
        with ErrorContext(short_name):
            return parse(kind, given) if isinstance(kind, type) else kind.with_parameters(given)
    if short_name not in (known := [*OWN_GAMES, *loading.kinds(short_name)]):
        hint = suggest(short_name, known)
        remedy = hint if hint.endswith("?") else "`rnad games` lists the games"
        raise RnadError(f"unknown game '{short_name}'; {remedy}")
    return None


def _own_with_input(settings: GameSettings) -> Any:
    """A game of ours that has more than one tensor has a method that chooses between them."""
    own = own_game(settings.name)
    return own.with_input(settings.input) if hasattr(own, "with_input") else own


def action_names(signature: Signature) -> list[str]:
    """In words if the game has them for an action alone, and otherwise by number."""
    if own := own_game(signature.game):
        return list(map(getattr(own, "action_to_string", str), range(signature.actions)))
    return OpenSpielPosition.read(loading.load(signature.game), None, Family()).action_names()


@functools.lru_cache(maxsize=64)
def describe(settings: GameSettings) -> GameInfo:
    """Checks that a game can be played as asked, in a second or so, without tabulating it."""
    may_tabulate = settings.backend in ("auto", "tree")
    if own := _own_with_input(settings):
        info, fits = own.info, getattr(own, "histories", math.inf) <= settings.max_histories
        check_family(info.family)
        if settings.input not in ("auto", info.signature.input):
            raise RnadError(f"{info.name} has no {settings.input} tensor; set input to auto")
    else:
        rules = loading.load(settings.name, settings.input)
        info = dataclasses.replace(survey.describe(rules), family=_family_of(rules))
        fits = may_tabulate and survey.fits(rules, settings.max_histories)
        if settings.backend != "host" and (ported := info.family.port(info)):
            info = dataclasses.replace(ported.info, backend="device")
        if fits and info.perfect_recall and not info.hides_nothing:
            audited = math.inf if _is_from_file(settings) else _AUDITED_HISTORIES
            if fault := tabulation.first_fault(rules, audited):
                warn(f"{info.name} has no exact NashConv: {fault}")
                info = dataclasses.replace(info, perfect_recall=False)
    backend: Backend = "tree" if may_tabulate and fits else info.backend
    if settings.backend == "tree" and not fits:
        raise RnadError(f"{_why_not_tabulated(settings)}, or set backend to auto")
    if settings.backend not in ("auto", backend):
        raise RnadError(f"{info.name} cannot run on the {settings.backend}; set backend to auto")
    return dataclasses.replace(info, backend=backend)


def _is_from_file(settings: GameSettings) -> bool:
    """The file may have been edited since the game was last described."""
    return "filename" in settings.name.lower()


def require_solvable(settings: GameSettings, purpose: str) -> None:
    """Refuses, before any tabulating, a game on which `purpose` could not be computed exactly."""
    require_solver(describe(settings), purpose, settings)


def require_solver(info: GameInfo, purpose: str, settings: GameSettings | None = None) -> None:
    """The `settings` that gave the `info` make the remedy more precise."""
    info.require_players(2, purpose)
    if not info.solver and info.family.solver:
        raise RnadError(f"{purpose} is out of reach: {info.family.solver.refusal}")
    if not info.solver and settings:
        raise RnadError(f"{purpose} needs the whole tree, but {_why_not_tabulated(settings)}")
    if not info.solver:
        raise RnadError(
            f"{purpose} needs a tabulated game with perfect recall, and {info.name} is not one; "
            f"games are tabulated up to max_histories, {GameSettings.max_histories:,} by default"
        )
    if not info.perfect_recall:
        raise RnadError(
            f"{purpose} needs perfect recall, which {info.name} lacks; use a form that has it"
        )


def _why_not_tabulated(settings: GameSettings) -> str:
    if settings.backend in ("host", "device"):
        return f"{settings.name} has backend set to {settings.backend}; set it to auto"
    if (own := own_game(settings.name)) and not hasattr(own, "histories"):
        return f"{settings.name} cannot be tabulated; use a small game that OpenSpiel runs"
    return (
        f"{settings.name} is too big to tabulate: the limit is {settings.max_histories:,} "
        "histories; use a smaller game or raise max_histories"
    )


def upgraded_name(stored: str) -> str:
    """Today's name of a game in an old file. The game is not built, as it may not be installed."""
    upgrade = getattr(OWN_GAMES.get(spec.short_name(stored)), "upgraded_name", str)
    return upgrade(stored)


def same_game(first: str, second: str) -> bool:
    """Whether two strings name one game, as `kuhn_poker` and `kuhn_poker(players=2)` do."""

    def identity(name: str) -> object:
        return own.info.name if (own := own_game(name)) else loading.identity(name)

    return first == second or identity(first) == identity(second)


def own_names() -> list[str]:
    """Each of our games, in each of its main forms."""
    return [form for name in OWN_GAMES for form in _FORMS.get(name, [name])]


def list_games() -> list[str]:
    """Names our games and OpenSpiel's, whether or not they can be played as they stand."""
    return list(dict.fromkeys([*own_names(), *loading.constant_sum_names()]))
