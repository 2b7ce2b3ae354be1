"""Loads an OpenSpiel game, checks that it suits us, and shows its states to a network."""

import contextlib
import dataclasses
import os
import re
import sys
from collections.abc import Iterator
from typing import Any, TypeAlias

from rnad_core.errors import RnadError, suggest
from rnad_core.games.text.spec import tidy
from rnad_core.types import Input, Signature

SpielGame: TypeAlias = Any
SpielState: TypeAlias = Any

_SEATS = ([1.0, 0.0], [0.0, 1.0])


@dataclasses.dataclass(frozen=True)
class Rules:
    """A turn-based OpenSpiel game, and the tensor that its players are shown."""

    game: SpielGame
    signature: Signature

    @property
    def hides_nothing(self) -> bool:
        kind = self.game.get_type()
        return bool(kind.information == type(kind).Information.PERFECT_INFORMATION)

    @property
    def perfect_recall(self) -> bool:
        """Whether OpenSpiel can tell us all that a player has seen. Its `_ir` games forget."""
        described = self.hides_nothing or self.game.get_type().provides_information_state_string
        return described and not re.search(r"_ir\b", self.signature.game)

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
    if kind.utility != pyspiel.GameType.Utility.ZERO_SUM:
        raise RnadError(f"{name} is not zero-sum; `rnad games` lists the games that are")
    if kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
        raise RnadError(f"{name} draws its own chance, which no seed can fix; choose another game")
    chosen = _choose_input(name, kind, wanted_input)
    with reporting_failures(name):
        if kind.dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
            game = pyspiel.convert_to_turn_based(game)
        size = getattr(game, f"{chosen}_tensor_size")()
        return Rules(game, Signature(name, chosen, (size + 2,), game.num_distinct_actions()))


def identity(spec: str) -> tuple[str, dict[str, Any]]:
    """A game's short name and all its parameters, defaults included."""
    game = _load_game(tidy(spec))
    kind = game.get_type()
    return kind.short_name, {**kind.parameter_specification, **game.get_parameters()}


def names() -> list[str]:
    import pyspiel

    return list(pyspiel.registered_names())


def two_player_zero_sum_names() -> list[str]:
    import pyspiel

    return sorted(
        kind.short_name
        for kind in pyspiel.registered_games()
        if kind.utility == pyspiel.GameType.Utility.ZERO_SUM
        and kind.min_num_players <= 2 <= kind.max_num_players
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
    except (RuntimeError, ValueError, LookupError, MemoryError, OverflowError) as error:
        reason = re.sub(r"\S+\.(cc|h):\d+", "", " ".join(str(error).split())).strip(" .")
        raise RnadError(
            f"OpenSpiel cannot play {name} ({reason[:300]}); check the game's parameters"
        ) from None
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _load_game(name: str) -> SpielGame:
    import pyspiel

    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    short_name = name.partition("(")[0]
    if short_name not in kinds:
        raise RnadError(f"{short_name} is not one of OpenSpiel's games; `rnad games` lists them")
    known = kinds[short_name].parameter_specification
    with reporting_failures(name):
        given = pyspiel.game_parameters_from_string(name)
        del given["name"]
        parameters = dict(_parameter(short_name, known, *entry) for entry in given.items())
        if not (parameters or kinds[short_name].default_loadable):
            raise RnadError(f"{name} needs parameters; give them as {name}(key=value)")
        return pyspiel.load_game(short_name, parameters)


def _parameter(game: str, known: dict[str, Any], key: str, value: Any) -> tuple[str, Any]:
    """A parameter under the game's own spelling. A whole number may stand for a real one."""
    spelled = {name.lower(): name for name in known}.get(key.lower())
    if spelled is None:
        remedy = suggest(key, known) if known else "it takes none"
        raise RnadError(f"{game} has no parameter '{key}'; {remedy}")
    widen = type(value) is int and isinstance(known[spelled], float)
    return spelled, float(value) if widen else value


def _choose_input(name: str, kind: Any, wanted: str) -> Input:
    preferred: tuple[Input, ...] = ("information_state", "observation")
    offered = [choice for choice in preferred if getattr(kind, f"provides_{choice}_tensor")]
    if not offered:
        raise RnadError(f"{name} has no tensor for a network to read; choose another game")
    for choice in offered:
        if wanted in ("auto", choice):
            return choice
    raise RnadError(f"{name} has no {wanted} tensor; set input to {offered[0]}")
