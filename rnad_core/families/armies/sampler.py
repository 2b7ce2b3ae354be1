"""Enemy armies that fit all that one player has seen, with what that enemy would then know.

An observation forgets the dead, so the player keeps a record. Squares are in the player's frame,
as if it were Red, and a piece's *name* is the square on which it was deployed.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.families.armies import rules as engine
from rnad_core.families.armies.belief import guess
from rnad_core.families.armies.facts import FLAG, Outcome
from rnad_core.families.armies.moves import kind_set
from rnad_core.families.armies.observation import Planes, observe, shown_kinds, split
from rnad_core.families.armies.rules import NOBODY, ArmyRules, Pieces, State
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.games.base import Model
from rnad_core.types import View, static_dataclass, take

_IMPOSSIBLE = 1e4


class Record(NamedTuple):
    name: Int[Array, " S"]
    """Of the piece on each square."""
    able: Bool[Array, "S K"]
    """By name, the kinds that could have been deployed, moved and shown like that piece."""
    fights: Int[Array, "S 3"]
    """Each fight, under the name of a piece that it killed: attacker, defender and `Outcome`."""
    last_to_fall: Bool[Array, " S"]
    """The pieces that died just before the enemy's flag was shown. One of them showed it."""
    moves: Int[Array, ""]
    notes: Any


@static_dataclass
class ArmySampler:
    rules: ArmyRules

    def blank(self) -> Record:
        facts, notes = self.rules.facts, engine.start(self.rules).notes
        able = jnp.asarray(facts.may_hold.T | facts.may_hold.T[facts.flipped])
        name = jnp.where(able.any(-1), jnp.arange(facts.squares), NOBODY)
        return Record(
            name, able, jnp.zeros((len(name), 3), int), name < NOBODY, jnp.int32(0), notes
        )

    def note(self, record: Record, view: View) -> Record:
        """At most two moves are made between a player's views."""
        facts = self.rules.facts
        seen = split(facts, view.observation)
        record = before = self._begun(record, seen) if self._has_gaps else record
        new = jnp.round(seen.clocks[0, 0] * facts.max_moves) - record.moves
        for age in (1, 0):
            after = self._moved(record, _history(seen)[age], shown_kinds(facts, seen)[age])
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
        facts = self.rules.facts
        seen, enemy = split(facts, view.observation), jnp.asarray(facts.flipped[facts.home_squares])
        if self._has_gaps:
            enemy = enemy[jnp.argsort(~record.able.any(-1)[enemy])[: len(facts.order)]]
        own_kinds, log_odds = seen.layout.argmax(-1), jnp.zeros(record.able.shape)
        if belief := model.learned.get("belief"):
            chances = guess(ArmySquares(self.rules), belief, view.observation[None])[0]
            log_odds = _named(record).T @ jnp.log((chances + 1e-4) / facts.counts)
        possible = self._possible(record, seen, own_kinds)[enemy][:, facts.order]
        cost = jnp.where(possible, -log_odds[enemy][:, facts.order], _IMPOSSIBLE)

        def one(noise: Float[Array, "D D"]) -> tuple[State, Array]:
            names, pieces = optax.assignment.hungarian_algorithm(cost - noise)
            kinds = own_kinds.at[enemy[names]].set(jnp.asarray(facts.order)[pieces])
            return self._state(record, seen, kinds), possible[names, pieces].all()

        states, matched = jax.vmap(one)(jax.random.gumbel(key, (count, *cost.shape)))
        # The record is no use during deployment, nor if the game began at some other position.
        again = split(facts, observe(facts, take(states, 0), states.mover[0], seen.extra))
        is_same = [(getattr(again, x) == getattr(seen, x)).all() for x in ("own", "enemy", "phase")]
        return states, matched.all() & jnp.stack(is_same).all()

    def _begun(self, record: Record, seen: Planes[Array]) -> Record:
        """Drops the names of the squares that were left empty. Blue sees them a move late."""
        origin, target, outcome = _history(seen)[0]
        enemy = seen.enemy[:, 0] > 0
        enemy = jnp.where(outcome > 0, enemy.at[target].set(False).at[origin].set(True), enemy)
        is_first_view = enemy.any() & (record.able.any(-1).sum() > self.rules.facts.placements)
        kept = enemy | seen.layout.any(-1) | ~is_first_view
        name = jnp.where(kept, record.name, NOBODY)
        return record._replace(name=name, able=record.able & kept[:, None])

    def _moved(self, record: Record, move: Int[Array, " 3"], shown: Int[Array, " 2"]) -> Record:
        facts, (origin, target, outcome) = self.rules.facts, move
        attacker, defender = record.name[origin], record.name[target]
        mover, has_arrived = self._owner(attacker), outcome <= Outcome.WON
        able = self.rules.could_move(record.name != NOBODY, origin, target, mover)
        goals = jnp.asarray(facts.goals)[engine.square_in_frame(facts, target, mover)]
        able = record.able.at[attacker].min(able & ~(goals & has_arrived))
        if facts.shows_ranks:
            fits = (shown[:, None] == np.arange(len(facts.kinds))) | (outcome == Outcome.QUIET)
            able = able.at[jnp.stack([attacker, defender])].min(fits)
        stays = jnp.select([has_arrived, outcome == Outcome.LOST], [attacker, defender], NOBODY)
        name = record.name.at[origin].set(NOBODY).at[target].set(stays)
        dead = jnp.where(outcome == Outcome.WON, defender, attacker)
        fight = jnp.stack([attacker, defender, outcome]) * (outcome > Outcome.QUIET)
        return record._replace(
            name=name,
            able=able,
            fights=record.fights.at[dead].set(fight),
            moves=record.moves + 1,
            notes=engine.noted(self.rules, record.notes, self._owner(name), mover, move, shown),
        )

    def _suspects(self, record: Record, kinds: Int[Array, " S"]) -> Bool[Array, "S K"]:
        """By name, the kinds that a piece could be to an enemy whose pieces are `kinds`."""
        table = jnp.asarray(self.rules.facts.fights)
        attacker, defender, outcome = record.fights.T
        outcome = outcome[:, None]
        able = record.able.at[attacker].min((table.T[kinds[defender]] == outcome) | (outcome == 0))
        return able.at[defender].min((table[kinds[attacker]] == outcome) | (outcome == 0))

    def _possible(self, record: Record, seen: Planes[Array], kinds: Array) -> Bool[Array, "S K"]:
        """The flag has not fallen, and the piece that shows it fell just when it was shown."""
        facts, is_shown = self.rules.facts, record.last_to_fall.any()
        is_flag, shows_flag = facts.is_kind(facts.kinds[FLAG]), facts.is_kind(facts.shows_flag)
        if_dead = ~is_flag & (~shows_flag | record.last_to_fall[:, None])
        if_alive = (_named(record).T @ seen.suspects > 0) & ~(is_shown & shows_flag)
        return self._suspects(record, kinds) & jnp.where(_alive(record)[:, None], if_alive, if_dead)

    def _state(self, record: Record, seen: Planes[Array], kinds: Int[Array, " S"]) -> State:
        facts, blank = self.rules.facts, engine.start(self.rules)
        player, owner = seen.phase[0, 0].astype(int), self._owner(record.name)
        pieces = Pieces(
            owner=jnp.where(owner == NOBODY, NOBODY, owner ^ player).astype(jnp.int8),
            kind=kinds[record.name].astype(jnp.int8),
            moved=seen.moved.any(-1),
            fought=seen.fought.any(-1),
            suspects=kind_set(self._suspects(record, kinds))[record.name],
        )
        deployed = np.stack([facts.is_home, facts.is_home[facts.flipped]]) & record.able.any(-1)
        layouts = jnp.where(deployed, kinds, NOBODY)
        layouts = jax.vmap(lambda x: engine.in_frame(facts, x, player))(layouts)
        history, by_seat = _history(seen), jnp.arange(2) ^ player
        history = history.at[:, :2].set(engine.square_in_frame(facts, history[:, :2], player))
        state = blank._replace(
            pieces=Pieces(*(engine.in_frame(facts, x, player) for x in pieces)),
            layouts=layouts[by_seat].astype(jnp.int8),
            history=(history * (history[:, 2:] > 0)).astype(blank.history.dtype),
            flag_shown=seen.shown_flag.any(0)[by_seat],
            placed=jnp.int32(facts.placements),
            moves=record.moves,
            quiet_moves=jnp.round(abs(seen.clocks[0, 1]) * facts.quiet_clock).astype(int),
            mover=player,
            shown=shown_kinds(facts, seen) if facts.shows_ranks else None,
            notes=take(record.notes, by_seat),
        )
        return self.rules.settle(state)

    def _owner(self, name: Int[Array, "..."]) -> Int[Array, "..."]:
        """Zero for this player, and one for the enemy."""
        return jnp.where(name == NOBODY, NOBODY, ~jnp.asarray(self.rules.facts.is_home)[name])

    @property
    def _has_gaps(self) -> bool:
        return len(self.rules.facts.order) < len(self.rules.facts.home_squares)


def _history(seen: Planes[Array]) -> Int[Array, "H 3"]:
    outcomes = jnp.round(seen.history.max(0) * len(Outcome)).astype(int)
    return jnp.stack([seen.history.argmin(0), seen.history.argmax(0), outcomes], -1)


def _named(record: Record) -> Float[Array, "S names"]:
    return jax.nn.one_hot(record.name, len(record.name))


def _alive(record: Record) -> Bool[Array, " names"]:
    return _named(record).any(0)
