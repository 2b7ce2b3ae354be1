"""Enemy armies that fit all that one player has seen, with what that enemy would then know.

An observation forgets the dead, so the player keeps a record. Squares are in the player's frame,
and a piece's *name* is the square on which it was deployed.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.families.armies.belief import guess
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.families.junqi import rules as engine
from rnad_core.families.junqi.boards import FLAG, MARSHAL, Outcome
from rnad_core.families.junqi.observation import Planes, observe, split
from rnad_core.families.junqi.rules import NOBODY, Pieces, Rules, State
from rnad_core.games.sampling import Model
from rnad_core.types import View

_IMPOSSIBLE = 1e4


class Record(NamedTuple):
    name: Int[Array, " S"]
    """Of the piece on each square."""
    able: Bool[Array, "S K"]
    """By name, the kinds that could have been deployed and moved like that piece."""
    fights: Int[Array, "S 3"]
    """Each fight, under the name of a piece that it killed: attacker, defender and `Outcome`."""
    last_to_fall: Bool[Array, " S"]
    """The pieces that died just before the enemy's flag was shown. One was its marshal."""
    moves: Int[Array, ""]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class JunqiSampler:
    rules: Rules

    def blank(self) -> Record:
        board = self.rules.board
        able = jnp.asarray(board.may_hold.T | board.may_hold.T[self._flipped])
        name = jnp.where(able.any(-1), jnp.arange(board.squares), NOBODY)
        return Record(name, able, jnp.zeros((len(name), 3), int), name < NOBODY, jnp.int32(0))

    def note(self, record: Record, view: View) -> Record:
        """At most two moves are made between a player's views."""
        seen, before = split(self.rules, view.observation), record
        new = jnp.round(seen.clocks[0, 0] * self.rules.max_moves) - record.moves
        for age in (1, 0):
            after = self._moved(record, *_history(seen)[age])
            record = engine.either(age < new, after, record)
        was_shown, is_shown = before.last_to_fall.any(), seen.shown_flag[:, 1].any()
        fallen = is_shown & _alive(before) & ~_alive(record)
        return record._replace(last_to_fall=jnp.where(was_shown, before.last_to_fall, fallen))

    def draw(
        self, view: View, record: Record, model: Model, key: PRNGKeyArray, count: int
    ) -> tuple[State, Bool[Array, ""]]:
        """Matches the enemy's names to its army, at a cost of minus the log odds plus Gumbel noise.

        Unlike naming the pieces one by one, that cannot run into a dead end.
        """
        board, seen = self.rules.board, split(self.rules, view.observation)
        enemy, own_kinds = self._flipped[board.home], seen.layout.argmax(-1)
        log_odds = jnp.zeros(record.able.shape)
        if belief := model.learned.get("belief"):
            chances = guess(ArmySquares(self.rules), belief, view.observation[None])[0]
            odds = (chances + 1e-4) / np.bincount(board.order)
            log_odds = _named(record).T @ jnp.log(odds)
        possible = self._possible(record, seen, own_kinds)[enemy][:, board.order]
        cost = jnp.where(possible, -log_odds[enemy][:, board.order], _IMPOSSIBLE)

        def one(noise: Float[Array, "H H"]) -> tuple[State, Array]:
            names, pieces = optax.assignment.hungarian_algorithm(cost - noise)
            kinds = own_kinds.at[jnp.asarray(enemy)[names]].set(jnp.asarray(board.order)[pieces])
            return self._state(record, seen, kinds), possible[names, pieces].all()

        states, matched = jax.vmap(one)(jax.random.gumbel(key, (count, *cost.shape)))
        # The record is no use during deployment, nor if the game began at some other position.
        again = self._seen(jax.tree.map(lambda x: x[0], states))
        is_same = [(getattr(again, x) == getattr(seen, x)).all() for x in ("own", "enemy", "phase")]
        return states, matched.all() & jnp.stack(is_same).all()

    def _moved(self, record: Record, origin: Array, target: Array, outcome: Array) -> Record:
        attacker, defender = record.name[origin], record.name[target]
        able = engine.could_move(self.rules.board, record.name != NOBODY, origin, target)
        stays = jnp.select(
            [outcome <= Outcome.WON, outcome == Outcome.LOST], [attacker, defender], NOBODY
        )
        dead = jnp.where(outcome == Outcome.WON, defender, attacker)
        fight = jnp.stack([attacker, defender, outcome]) * (outcome > Outcome.QUIET)
        return record._replace(
            name=record.name.at[origin].set(NOBODY).at[target].set(stays),
            able=record.able.at[attacker].min(able),
            fights=record.fights.at[dead].set(fight),
            moves=record.moves + 1,
        )

    def _suspects(self, record: Record, kinds: Int[Array, " S"]) -> Bool[Array, "S K"]:
        """By name, the kinds that a piece could be to an enemy whose pieces are `kinds`."""
        table = jnp.asarray(self.rules.board.fights(self.rules.mine_dies))
        attacker, defender, outcome = record.fights.T
        outcome = outcome[:, None]
        able = record.able.at[attacker].min((table.T[kinds[defender]] == outcome) | (outcome == 0))
        return able.at[defender].min((table[kinds[attacker]] == outcome) | (outcome == 0))

    def _possible(self, record: Record, seen: Planes[Array], kinds: Array) -> Bool[Array, "S K"]:
        """A flag that has fallen would have ended the game, and a marshal would have shown it."""
        board, is_shown = self.rules.board, record.last_to_fall.any()
        if_dead = ~board.is_kind(FLAG) & (~board.is_kind(MARSHAL) | record.last_to_fall[:, None])
        if_alive = (_named(record).T @ seen.suspects > 0) & ~(is_shown & board.is_kind(MARSHAL))
        return self._suspects(record, kinds) & jnp.where(_alive(record)[:, None], if_alive, if_dead)

    def _state(self, record: Record, seen: Planes[Array], kinds: Int[Array, " S"]) -> State:
        rules, board, player = self.rules, self.rules.board, seen.phase[0, 0].astype(int)
        is_own = np.isin(np.arange(board.squares), board.home)
        owner = jnp.where(jnp.asarray(is_own)[record.name], player, 1 - player)
        pieces = Pieces(
            owner=jnp.where(record.name == NOBODY, NOBODY, owner).astype(jnp.int8),
            kind=kinds[record.name].astype(jnp.int8),
            moved=seen.moved.any(-1),
            fought=seen.fought.any(-1),
            suspects=engine.kind_set(self._suspects(record, kinds))[record.name],
        )
        pieces = Pieces(*(engine.in_frame(board, x, player) for x in pieces))
        layouts = jnp.where(np.stack([is_own, is_own[self._flipped]]), kinds, NOBODY)
        layouts = jax.vmap(lambda x: engine.in_frame(board, x, player))(layouts)
        history, by_seat = _history(seen), jnp.arange(2) ^ player
        history = history.at[:, :2].set(engine.square_in_frame(board, history[:, :2], player))
        state = engine.start(rules)._replace(
            pieces=pieces,
            layouts=layouts[by_seat].astype(jnp.int8),
            history=(history * (history[:, 2:] > 0)).astype(jnp.int8),
            flag_shown=seen.shown_flag.any(0)[by_seat],
            placed=jnp.int32(rules.placements),
            moves=record.moves,
            quiet_moves=jnp.round(seen.clocks[0, 1] * rules.quiet_limit).astype(int),
            mover=player,
        )
        state = engine.settle(rules, state)
        picked = engine.square_in_frame(board, seen.picked.argmax(), player)
        holding = state._replace(picked=picked, legal=engine.destinations(board, pieces, picked))
        return engine.either(seen.picked.any(), holding, state)

    def _seen(self, state: State) -> Planes[Array]:
        return split(self.rules, observe(self.rules, state, state.mover))

    @property
    def _flipped(self) -> Int[np.ndarray, " S"]:
        return engine.square_in_frame(self.rules.board, np.arange(self.rules.board.squares), 1)


def _history(seen: Planes[Array]) -> Int[Array, "H 3"]:
    outcomes = jnp.round(seen.history.max(0) * len(Outcome)).astype(int)
    return jnp.stack([seen.history.argmin(0), seen.history.argmax(0), outcomes], -1)


def _named(record: Record) -> Float[Array, "S names"]:
    return jax.nn.one_hot(record.name, len(record.name))


def _alive(record: Record) -> Bool[Array, " names"]:
    return _named(record).any(0)
