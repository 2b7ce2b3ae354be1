"""Tree search on mctx, guided by a network or by random playouts."""

import dataclasses
import functools
from typing import Annotated, Any, Literal, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Agent
from rnad_core.agents.tabular import searched
from rnad_core.errors import RnadError
from rnad_core.games.base import Game, State
from rnad_core.games.tree.game import TreeGame
from rnad_core.networks.base import Output
from rnad_core.settings import Range
from rnad_core.types import GameInfo, Memory, View, pytree_dataclass, select, static

Simulations = Annotated[int, Range(1, 10_000)]

_ILLEGAL = -1e9


class Guide(Protocol):
    """A pytree that judges positions: prior logits, and the mover's value in the range ±1."""

    def judge(self, game: Game, views: View, key: PRNGKeyArray) -> Output: ...


@dataclasses.dataclass(frozen=True)
class Search:
    simulations: int
    method: Literal["gumbel", "puct", "uct"] = "gumbel"
    breadth: int = 64
    """A node keeps only this many actions, those with the highest priors."""
    root_actions: int = 16
    dirichlet_share: float = 0.25
    dirichlet_alpha: float = 0.3
    self_play: bool = False
    """Adds noise at the root, and gives the improved policy in place of one move."""


class _Node(NamedTuple):
    state: State
    actions: Int[Array, "B K"]


@pytree_dataclass
class SearchAgent:
    guide: Guide
    game: Game
    search: Search = static()

    @property
    def chunk(self) -> int:
        """The games to search at once. A match ends with a few long ones, and spare places cost."""
        return 64 if self.search.self_play else 16

    def initial_memory(self, games: int) -> Memory:
        return None

    def act(self, view: View, memory: Memory, key: PRNGKeyArray) -> tuple[Array, Memory]:
        import mctx

        root_key, key = jax.random.split(key)
        node, priors, value = self._open(view.state, root_key)
        root = mctx.RootFnOutput(prior_logits=priors, value=value, embedding=node)

        def expand(_: None, key: PRNGKeyArray, choice: Array, node: _Node) -> Any:
            node, priors, value, reward, discount = self._descend(node, choice, key)
            found = mctx.RecurrentFnOutput(
                reward=reward, discount=discount, prior_logits=priors, value=value
            )
            return found, node

        weights = _METHODS[self.search.method](self.search, root, expand, key) * _is_legal(priors)
        games = jnp.arange(len(weights))[:, None]
        policy = jnp.zeros(view.legal.shape).at[games, node.actions].set(weights)
        return policy / jnp.maximum(policy.sum(-1, keepdims=True), 1e-30), memory

    def _open(self, state: State, key: PRNGKeyArray) -> tuple[_Node, Float[Array, "B K"], Array]:
        views = jax.vmap(self.game.view)(state)._replace(state=state)
        logits, value = self.guide.judge(self.game, views, key)
        priors = jnp.where(views.legal, logits, _ILLEGAL)
        if priors.shape[-1] > self.search.breadth:
            priors, actions = jax.lax.top_k(priors, self.search.breadth)
        else:
            actions = jnp.broadcast_to(jnp.arange(priors.shape[-1]), priors.shape)
        return _Node(state, actions), priors, value

    def _descend(self, node: _Node, choice: Int[Array, " B"], key: PRNGKeyArray) -> tuple[Any, ...]:
        """A value changes sign only if the mover does. A finished game stays as it is."""
        game, games = self.game, jnp.arange(len(choice))
        mover, ended = jax.vmap(game.mover), jax.vmap(game.ended)
        keys, going = jax.random.split(key, len(choice) + 1), ~ended(node.state)
        state, rewards = jax.vmap(game.step)(node.state, node.actions[games, choice], keys[1:])
        state = select(going, state, node.state)
        reward = going * rewards[games, mover(node.state)] / game.info.reward_scale
        sign = jnp.where(mover(state) == mover(node.state), 1.0, -1.0)
        discount = game.info.discount * sign * ~ended(state)
        return *self._open(state, keys[0]), reward, discount


def with_search(guide: Guide, game: Any, search: Search) -> Agent:
    """On a tabulated game the result is a table, so its matches and NashConv stay exact."""
    require_searchable(game.info, "this agent")
    agent = SearchAgent(guide, game, search)
    return searched(game, agent) if isinstance(game, TreeGame) else agent


def searchable(game: GameInfo) -> bool:
    return game.hides_nothing and game.backend != "host"


def require_searchable(game: GameInfo, purpose: str) -> None:
    if not game.hides_nothing:
        raise RnadError(
            f"{purpose} searches the true state, which would be cheating in {game.name}, a game "
            "with hidden information; use rnad or ppo there, whose checkpoints can search"
        )
    if game.backend == "host":
        raise RnadError(
            f"{purpose} searches inside JAX, and {game.name} is stepped on the host; choose one of "
            "our games, or one that is small enough to tabulate"
        )


def _gumbel(search: Search, root: Any, expand: Any, key: PRNGKeyArray) -> Float[Array, "B K"]:
    """Danihelka et al., 2022, "Policy improvement by planning with Gumbel"."""
    import mctx

    found = mctx.gumbel_muzero_policy(
        None,
        key,
        root,
        expand,
        search.simulations,
        ~_is_legal(root.prior_logits),
        # Values are already within ±1. Stretching each node's to that range would magnify noise.
        qtransform=functools.partial(mctx.qtransform_completed_by_mix_value, rescale_values=False),
        max_num_considered_actions=search.root_actions,
        gumbel_scale=float(search.self_play),
    )
    chosen = jax.nn.one_hot(found.action, root.prior_logits.shape[-1])
    return found.action_weights if search.self_play else chosen


def _puct(search: Search, root: Any, expand: Any, key: PRNGKeyArray) -> Float[Array, "B K"]:
    key, noise_key = jax.random.split(key)
    legal, share = _is_legal(root.prior_logits), search.dirichlet_share * search.self_play
    noise = legal * (jax.random.gamma(noise_key, search.dirichlet_alpha, legal.shape) + 1e-30)
    prior = (1 - share) * jax.nn.softmax(root.prior_logits) + share * noise / noise.sum(-1)[:, None]
    root = root.replace(prior_logits=jnp.where(legal, jnp.log(prior + 1e-30), _ILLEGAL))

    def bonus(priors: Array, visits: Array, total: Array) -> Array:
        return 1.5 * jax.nn.softmax(priors) * jnp.sqrt(total) / (1 + visits)

    return _by_visits(search, root, expand, key, bonus)


def _uct(search: Search, root: Any, expand: Any, key: PRNGKeyArray) -> Float[Array, "B K"]:
    """Kocsis and Szepesvári, 2006. Priors only order the moves that are yet to be tried."""

    def bonus(priors: Array, visits: Array, total: Array) -> Array:
        return jnp.where(visits > 0, jnp.sqrt(2 * jnp.log(total) / visits), 1e3 + priors)

    return _by_visits(search, root, expand, key, bonus)


def _by_visits(search: Search, root: Any, expand: Any, key: Array, bonus: Any) -> Array:
    """mctx's own PUCT masks only the root, so the choice at each node is ours."""
    import mctx

    def choose(_: PRNGKeyArray, tree: Any, node: Array, depth: Any = None) -> Array:
        priors, visits = tree.children_prior_logits[node], tree.children_visits[node]
        values = jnp.where(visits > 0, tree.qvalues(node), tree.node_values[node])
        score = values + bonus(priors, visits, tree.node_visits[node])
        return jnp.argmax(jnp.where(_is_legal(priors), score, -jnp.inf)).astype(jnp.int32)

    found = mctx.search(
        None,
        key,
        root=root,
        recurrent_fn=expand,
        root_action_selection_fn=choose,
        interior_action_selection_fn=choose,
        num_simulations=search.simulations,
    ).summary()
    most_visited = jnp.argmax(found.visit_counts + found.qvalues / 4, -1)
    chosen = jax.nn.one_hot(most_visited, root.prior_logits.shape[-1])
    return found.visit_probs if search.self_play else chosen


def _is_legal(priors: Float[Array, "... K"]) -> Bool[Array, "... K"]:
    return priors > _ILLEGAL / 2


_METHODS = {"gumbel": _gumbel, "puct": _puct, "uct": _uct}
