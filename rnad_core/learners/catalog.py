"""The learners by name, and a run's settings with that learner's defaults filled in."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rnad_core.agents.search.mcts import require_searchable
from rnad_core.errors import Blame, RnadError, RnadWarning
from rnad_core.learners.actor_critic import ActorCritic, actor_critic_defaults
from rnad_core.learners.alphazero import AlphaZero, AlphaZeroSettings, alphazero_defaults
from rnad_core.learners.base import Learner, RunSettings
from rnad_core.learners.cloning import Cloning, CloningSettings, cloning_defaults
from rnad_core.learners.dqn import Dqn, DqnSettings, dqn_defaults
from rnad_core.learners.parts.memory_estimate import require_room
from rnad_core.learners.parts.policy_gradient import PolicyGradientSettings
from rnad_core.learners.ppo import Ppo, PpoSettings, ppo_defaults
from rnad_core.learners.reinforce import Reinforce, ReinforceSettings, reinforce_defaults
from rnad_core.learners.rnad.learner import build_rnad
from rnad_core.learners.rnad.settings import RnadSettings, rnad_defaults
from rnad_core.networks.base import Network, remembers
from rnad_core.networks.catalog import NETWORKS
from rnad_core.settings import (
    keys_of,
    lower_keys,
    parse,
    parse_choice,
    parse_field,
    plain,
    require_known_keys,
)
from rnad_core.types import GameInfo, View


class Entry(NamedTuple):
    settings: type[RunSettings]
    defaults: Callable[[Mapping[str, Any], GameInfo, str], dict[str, Any]]
    """Takes the keys that were given, the game, and the run's dotted key for messages."""
    build: Callable[[Any, Any, View | None], Learner]
    """Takes the settings, the game, and the game's views if trajectories will be tabular."""
    require: Callable[[GameInfo, str], None] = lambda game, name: None
    """Refuses a game that the learner, of that name, does not suit."""


def _by_info(learner: Callable[[Any, GameInfo, View | None], Learner]) -> Any:
    """Most learners know the game only by its trajectories."""
    return lambda settings, game, table: learner(settings, game.info, table)


def _require_two(game: GameInfo, name: str) -> None:
    if game.players != 2:
        raise RnadError(f"{name} cannot learn {game.name}, which has one player; use ppo or dqn")


LEARNERS = {
    "rnad": Entry(RnadSettings, rnad_defaults, build_rnad, _require_two),
    "ppo": Entry(PpoSettings, ppo_defaults, _by_info(Ppo)),
    "actor_critic": Entry(PolicyGradientSettings, actor_critic_defaults, _by_info(ActorCritic)),
    "alphazero": Entry(AlphaZeroSettings, alphazero_defaults, AlphaZero, require_searchable),
    "dqn": Entry(DqnSettings, dqn_defaults, _by_info(Dqn)),
    "reinforce": Entry(ReinforceSettings, reinforce_defaults, _by_info(Reinforce)),
    "cloning": Entry(CloningSettings, cloning_defaults, _by_info(Cloning)),
}

_LONGEST_ON_HOST = 1_000
_MICRO_BATCH_BYTES = 2**26


def usual_horizon(game: GameInfo) -> int:
    """Where games are cut. Only on the host does a trajectory hold every observation."""
    return min(game.longest, _LONGEST_ON_HOST) if game.backend == "host" else game.longest


def learners_for(game: GameInfo) -> list[str]:
    fitting = []
    for name, entry in LEARNERS.items():
        with contextlib.suppress(RnadError):
            entry.require(game, name)
            fitting.append(name)
    return fitting


def resolve_run(
    given: Mapping[str, Any], game: GameInfo, key: str = "", inherited: Network | None = None
) -> RunSettings:
    """Checks a run's keys against its learner and its game, and fills in the rest.

    `inherited` is the network of the agent that the run starts from.
    """
    prefix = f"{key}." if key else ""
    keys = lower_keys(given, key)
    name = parse_choice(
        parse_field(RunSettings, keys, "learner", key), LEARNERS, f"{prefix}learner"
    )
    entry = LEARNERS[name]
    with Blame(f"{prefix}learner"):
        entry.require(game, name)

    require_known_keys(entry.settings, keys, key)
    updates = parse_field(RunSettings, keys, "updates", key)
    keys |= {"learner": name, "updates": updates}
    if inherited:
        keys["network"] = plain(inherited) | lower_keys(keys.get("network"), f"{prefix}network")
    defaults = {
        "max_decisions": usual_horizon(game),
        "micro_batch": max(256, _MICRO_BATCH_BYTES // game.signature.view_bytes),
        "monitor_games": 200 if game.typical_length < 200 else 40,
        "log_every": max(10, updates // 50),
        "checkpoint_every": max(10, updates // 5),
        **entry.defaults(keys, game, key),
    }
    keys["network"] = _network(defaults["network"], keys.get("network"), f"{prefix}network")
    for group in (
        name for name in defaults if isinstance(defaults[name], dict) and name != "network"
    ):
        keys[group] = defaults[group] | lower_keys(keys.get(group), prefix + group)
    if hasattr(NETWORKS[keys["network"]["kind"]], "step"):
        defaults["unroll"] = None
    settings = parse(entry.settings, defaults | keys, key)
    with Blame(f"{prefix}network.kind"):
        settings = dataclasses.replace(settings, network=settings.network.fitted_to(game))
    with Blame(key):
        _check(settings, game, inherited)
    return settings


def _check(settings: RunSettings, game: GameInfo, inherited: Network | None) -> None:
    if settings.unroll and game.backend == "host":
        raise RnadError(f"unroll: {game.name} is stepped on the host; remove this key")
    if settings.unroll and remembers(settings.network):
        raise RnadError("unroll: memory is trained through whole games; remove this key")
    if settings.opponent and game.players == 1:
        raise RnadError(f"opponent: {game.name} has one player; remove this key")
    if settings.opponent and settings.games % 2:
        raise RnadError("opponent: each seat gets half of a batch's games; play an even number")
    if inherited and inherited != settings.network:
        raise RnadError(
            f"start_from: its network has another shape, {plain(inherited)}; remove this run's "
            "network keys, and it takes that one"
        )
    _check_parallelism(settings, game)
    require_room(settings, game)
    settings.check_against(game)


def _check_parallelism(settings: RunSettings, game: GameInfo) -> None:
    if settings.workers and game.backend != "host":
        needless = f"workers: {game.name} is not stepped on the host; remove this key"
        if not game.ported:
            raise RnadError(needless)
        warnings.warn(f"{needless}, or set backend to host", RnadWarning, stacklevel=2)
    if settings.devices == 1:
        return
    if game.backend == "host" or not settings.games:
        raise RnadError("devices share out games that are played in JAX; remove it, or use workers")
    unit = settings.devices * (2 if settings.opponent else 1)
    for key, count in settings.shared_out.items():
        if count % unit:
            raise RnadError(f"{key}: the devices take equal shares; make it a multiple of {unit}")


def _network(default: dict[str, Any], given: object, key: str) -> dict[str, Any]:
    """Keys that belong to another kind of network are dropped, so `kind` alone can be changed."""
    keys = default | lower_keys(given, key)
    keys["kind"] = parse_choice(keys["kind"], NETWORKS, f"{key}.kind")
    own = NETWORKS[keys["kind"]]
    foreign = {name for kind in NETWORKS.values() for name in keys_of(kind)} - set(keys_of(own))
    return {name: value for name, value in keys.items() if name not in foreign}
