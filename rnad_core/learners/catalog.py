"""The learners by name, and a run's settings with that learner's defaults filled in."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rnad_core.errors import RnadError
from rnad_core.learners.base import Learner, RunSettings
from rnad_core.learners.rnad.learner import Rnad
from rnad_core.learners.rnad.settings import RnadSettings, rnad_defaults
from rnad_core.settings import lower_keys, parse, parse_choice, parse_field, require_known_keys
from rnad_core.types import GameInfo, View


class Entry(NamedTuple):
    settings: type[RunSettings]
    defaults: Callable[[Mapping[str, Any], GameInfo, str], dict[str, Any]]
    """Takes the keys that were given, the game, and the run's dotted key for messages."""
    build: Callable[[Any, GameInfo, View | None], Learner]
    """Takes the settings, the game, and the game's views if trajectories will be tabular."""
    suits: Callable[[GameInfo], bool]


LEARNERS = {
    "rnad": Entry(RnadSettings, rnad_defaults, Rnad, suits=lambda game: game.players == 2),
}

DEFAULT_MAX_DECISIONS = 1_000


def learners_for(game: GameInfo) -> list[str]:
    return [name for name, entry in LEARNERS.items() if entry.suits(game)]


def resolve_run(given: Mapping[str, Any], game: GameInfo, key: str = "") -> RunSettings:
    """Checks a run's keys against its learner and its game, and fills in the rest."""
    prefix = f"{key}." if key else ""
    keys = lower_keys(given, key)
    name = parse_choice(
        parse_field(RunSettings, keys, "learner", key), LEARNERS, f"{prefix}learner"
    )
    entry = LEARNERS[name]
    if not entry.suits(game):
        fitting = ", ".join(learners_for(game))
        raise RnadError(f"{prefix}learner: {name} cannot learn {game.name}; choose from {fitting}")

    require_known_keys(entry.settings, keys, key)
    updates = parse_field(RunSettings, keys, "updates", key)
    keys |= {"learner": name, "updates": updates}
    defaults = {
        "max_decisions": min(game.longest, DEFAULT_MAX_DECISIONS),
        "log_every": max(10, updates // 50),
        "checkpoint_every": max(10, updates // 5),
        **entry.defaults(keys, game, key),
    }
    keys["network"] = _network(defaults["network"], keys.get("network"), f"{prefix}network")
    settings = parse(entry.settings, defaults | keys, key)
    if settings.network.needs_slots and not game.compiled:
        raise RnadError(
            f"{prefix}network.kind: a {settings.network.kind} needs a compiled game, and "
            f"{game.name} is stepped on the host; use mlp"
        )
    return settings


def _network(default: dict[str, Any], given: object, key: str) -> dict[str, Any]:
    """The learner's default network lends its keys to a network of the same kind only."""
    keys = lower_keys(given, key)
    same_kind = str(keys.get("kind", default["kind"])).strip().lower() == default["kind"]
    return default | keys if same_kind else keys
