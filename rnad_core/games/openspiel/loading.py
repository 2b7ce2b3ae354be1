"""Loads an OpenSpiel game, checks that it suits us, and shows its states to a network."""

import contextlib
import dataclasses
import importlib
import json
import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from rnad_core.errors import RnadError, suggest
from rnad_core.games.openspiel import gambit, probe
from rnad_core.games.text.spec import tidy
from rnad_core.types import Input, Signature

SpielGame: TypeAlias = Any
SpielState: TypeAlias = Any

_SEATS = ([1.0, 0.0], [0.0, 1.0])
_FAILURES = (
    RuntimeError,
    ValueError,
    LookupError,
    MemoryError,
    ArithmeticError,
    AssertionError,
    TypeError,
)


@dataclasses.dataclass(frozen=True)
class Rules:
    """A turn-based OpenSpiel game, and the tensor that its players are shown."""

    game: SpielGame
    signature: Signature

    @property
    def innermost(self) -> str:
        """The short name of the game inside any wrappers, such as `misere(game=hex())`."""
        return re.findall(r"(?:^|game=)(\w+)(?=\(|$)", self.signature.game)[-1]

    @property
    def hides_nothing(self) -> bool:
        kind = self.game.get_type()
        return bool(kind.information == type(kind).Information.PERFECT_INFORMATION)

    @property
    def payoff_sum(self) -> float:
        kind = self.game.get_type()
        return 0.0 if kind.utility == type(kind).Utility.ZERO_SUM else self.game.utility_sum()

    @property
    def perfect_recall(self) -> bool:
        """Whether OpenSpiel can tell us all that a player has seen. Its `_ir` games forget."""
        described = self.hides_nothing or self.game.get_type().provides_information_state_string
        return described and not self.innermost.endswith("_ir")

    def observe(self, state: SpielState, player: int) -> list[float]:
        """The tensor, followed by the seat, which many games leave out of it."""
        if self.signature.input == "information_state":
            return state.information_state_tensor(player) + _SEATS[player]
        return state.observation_tensor(player) + _SEATS[player]


def load(spec: str, wanted_input: str = "auto") -> Rules:
    import pyspiel

    name = tidy(spec)
    game = _load_game(name)
    kind = game.get_type()
    if game.num_players() != 2:
        raise RnadError(f"{name} is for {game.num_players()} players; choose a game for two")
    if not _is_constant_sum(kind):
        raise RnadError(
            f"{name} is not zero-sum or constant-sum; `rnad games` lists the games that are"
        )
    if kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
        raise RnadError(f"{name} draws its own chance, which no seed can fix; choose another game")
    chosen = _choose_input(name, kind, wanted_input)
    with reporting_failures(name):
        if kind.dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
            game = pyspiel.convert_to_turn_based(game)
        # OpenSpiel's own product of the shape overflows on a vast board.
        size = math.prod(getattr(game, f"{chosen}_tensor_shape")())
        actions = game.num_distinct_actions()
    if size + 2 * actions >= probe.LARGEST_TENSOR:
        raise RnadError(f"one view of {name} would take over 256 MiB; choose a smaller game")
    return Rules(game, Signature(name, chosen, (size + 2,), actions))


def centred_returns(state: SpielState) -> tuple[float, float]:
    """The returns so far, less their mean, which leaves those of a zero-sum game as they are."""
    first, second = state.returns()
    mean = (first + second) / 2
    return first - mean, second - mean


def identity(spec: str) -> tuple[str, dict[str, Any]]:
    """A game's short name and all its parameters, defaults included."""
    game = _load_game(tidy(spec))
    kind = game.get_type()
    return kind.short_name, {**kind.parameter_specification, **game.get_parameters()}


def kinds(wanted: str | None = None) -> dict[str, Any]:
    """The registered games. Those written in Python load only if `wanted` is none of the rest."""
    import pyspiel

    if wanted not in pyspiel.registered_names():
        importlib.import_module("open_spiel.python.games")
    return {kind.short_name: kind for kind in pyspiel.registered_games()}


def constant_sum_names() -> list[str]:
    """The games for two whose payoffs add up to zero, or to another constant."""
    return sorted(
        name
        for name, kind in kinds().items()
        if _is_constant_sum(kind) and kind.min_num_players <= 2 <= kind.max_num_players
    )


@contextlib.contextmanager
def reporting_failures(name: str) -> Iterator[None]:
    """Turns a failure inside OpenSpiel into one line, and silences the copy that its C++ prints."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    except _FAILURES as error:
        reason = re.sub(r"\S+\.(cc|h):\d+", "", " ".join(str(error).split())).strip(" .")
        raise RnadError(
            f"OpenSpiel cannot play {name} ({reason[:300]}); check the game's parameters"
        ) from None
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _is_constant_sum(kind: Any) -> bool:
    return kind.utility in (type(kind).Utility.ZERO_SUM, type(kind).Utility.CONSTANT_SUM)


def _load_game(name: str) -> SpielGame:
    import pyspiel

    with reporting_failures(name):
        parameters = _respelled(pyspiel.game_parameters_from_string(name), name)
    short_name = parameters.pop("name")
    if not (parameters or kinds(short_name)[short_name].default_loadable):
        raise RnadError(f"{name} needs parameters; give them as {name}(key=value)")
    if parameters and (fault := probe.fatal_fault(json.dumps(parameters | {"name": short_name}))):
        raise RnadError(
            f"OpenSpiel cannot play {name} ({fault[:300]}); check the game's parameters"
        )
    with reporting_failures(name):
        return pyspiel.load_game(short_name, parameters)


def _respelled(given: dict[str, Any], text: str) -> dict[str, Any]:
    """The parameters under the game's own spellings, and of its own types, in inner games too.

    OpenSpiel guesses a type from the text, so it takes the `4` of `nim(pile_sizes=4)` for a number.
    """
    game = given.get("name", "")
    if game not in (registered := kinds(game)):
        raise RnadError(f"{game} is not one of OpenSpiel's games; `rnad games` lists them")
    known, parameters = registered[game].parameter_specification, {"name": game}
    for key, value in given.items():
        if key == "name":
            continue
        if (spelled := {name.lower(): name for name in known}.get(key.lower())) is None:
            remedy = suggest(key, known) if known else "it takes none"
            raise RnadError(f"{game} has no parameter '{key}'; {remedy}")
        if isinstance(value, dict):
            value = _respelled(value, text)
        elif isinstance(known[spelled], str) and not isinstance(value, str):
            value = re.findall(rf"[(,]{re.escape(key)}=([^,)]*)", text)[-1]
        elif isinstance(known[spelled], float) and type(value) is int:
            value = float(value)
        if spelled == "filename" and not Path(str(value)).is_file():
            raise RnadError(f"{game} finds no file '{value}' from {Path.cwd()}; correct filename")
        if game == "efg_game":
            value = str(gambit.rewritten(Path(str(value))))
        parameters[spelled] = value
    return parameters


def _choose_input(name: str, kind: Any, wanted: str) -> Input:
    preferred: tuple[Input, ...] = ("information_state", "observation")
    offered = [choice for choice in preferred if getattr(kind, f"provides_{choice}_tensor")]
    if not offered:
        raise RnadError(f"{name} has no tensor for a network to read; choose another game")
    for choice in offered:
        if wanted in ("auto", choice):
            return choice
    raise RnadError(f"{name} has no {wanted} tensor; set input to {offered[0]}")
