"""From an entry of a module's `AGENTS` to an agent for one game.

An entry is a class or a function that makes the user's object, or else that object itself.
"""

import inspect
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rnad_core.agents.base import Agent
from rnad_core.agents.custom.answers import running
from rnad_core.agents.custom.bots import OpenSpielAgent
from rnad_core.agents.custom.plain import PlainAgent
from rnad_core.agents.custom.tabulation import tabulate_bot
from rnad_core.agents.tabular import TabularAgent, tabulate
from rnad_core.errors import RnadError, surfacing_agent_errors
from rnad_core.games.base import AnyGame
from rnad_core.games.catalog import own_game
from rnad_core.games.openspiel import loading
from rnad_core.games.tree.game import TreeGame

_OFFERED = ("game", "player_id", "seed", "rng")
_METHODS = ("choose", "action_probabilities", "step", "act")
"""Those of a plain agent, a `Policy`, a `Bot` and an agent in JAX."""
_KINDS = "an object with a method `choose(self, decision)`, or an OpenSpiel Policy or Bot"


def arguments_of(name: str, entry: Any) -> list[str] | None:
    """Which of the offered arguments the entry takes. None if it is the agent itself."""
    if not inspect.isclass(entry) and _method_of(entry):
        if _method_of(entry) == "step":
            raise RnadError(
                f"{name} is one bot, and each game needs a new one; give a function that makes it, "
                "such as `lambda game, player_id, seed: ...`"
            )
        return None
    if not callable(entry):
        raise RnadError(f"{name} is no agent; give a class or a function that makes {_KINDS}")
    try:
        parameters = inspect.signature(entry).parameters.values()
    except ValueError:
        # C++ has no signature, nor has a subclass of `pyspiel.Bot` without an `__init__`.
        return []
    named = [x for x in parameters if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]
    if unknown := [x.name for x in named if x.name not in _OFFERED and x.default is x.empty]:
        raise RnadError(
            f"{name} takes `{unknown[0]}`; give a class or a function that takes no more than "
            f"{', '.join(_OFFERED)}, and makes {_KINDS}"
        )
    return [x.name for x in named if x.name in _OFFERED]


@surfacing_agent_errors()
def build_custom(name: str, entry: Any, game: AnyGame, **_: Any) -> Agent:
    """On a tabulated game, Python is asked once for each information state, and a table plays."""
    info, wanted = game.info, arguments_of(name, entry)
    own = own_game(info.name)
    rules = None if own else loading.load(info.name, info.signature.input)

    def make(player: int, seed: int) -> Any:
        if wanted is None:
            return entry
        given = {"game": rules.game if rules else own, "player_id": player, "seed": seed}
        given["rng"] = np.random.RandomState(seed) if "rng" in wanted else None
        return entry(**{argument: given[argument] for argument in wanted})

    with running(name):
        method = _method_of(made := make(0, 0))
        if method is None:
            raise RnadError(f"it makes a {type(made).__name__}; let it make {_KINDS}")
        if method != "step" and "player_id" in (wanted or ()):
            raise RnadError("only a Bot is made for each seat; remove the argument `player_id`")
    if method == "act":
        return made if jax.tree_util.is_tree_node(type(made)) else _Static(made)
    if method == "choose":
        plain = PlainAgent(name, made)
        return _table(tabulate(game, plain)) if isinstance(game, TreeGame) else plain
    if rules is None:
        raise RnadError(
            f"{name} reads OpenSpiel's states, and {info.name} is not played by OpenSpiel here; "
            "write the agent with a method `choose(self, decision)`"
        )
    is_bot = method == "step"
    agent = OpenSpielAgent(name, rules, make if is_bot else lambda *_: made)
    agent.audit()
    if not isinstance(game, TreeGame):
        return agent
    seeded = is_bot and bool({"seed", "rng"} & set(wanted or ()))
    return _table(tabulate_bot(agent, game.exact.tree, seeded))


@jax.tree_util.register_static
class _Static:
    """An agent in JAX that is no pytree. Its arrays become constants of the compiled program."""

    def __init__(self, agent: Any) -> None:
        self.act = agent.act
        self.initial_memory = getattr(agent, "initial_memory", lambda games: None)


def _method_of(made: object) -> str | None:
    return next((method for method in _METHODS if callable(getattr(made, method, None))), None)


def _table(policy: np.ndarray) -> TabularAgent:
    return TabularAgent(jnp.asarray(policy, jnp.float32))
