"""The engine and the sampler against plain rules, on random descriptions."""

import itertools
import random

import jax
import numpy as np
import pytest

from rnad_core.families.armies.observation import beliefs, split
from rnad_core.games.base import Model
from rnad_core.types import take
from tests.rnad_core.families.armies.plain_rules import Description, PlainArmies, drawn

KEY = jax.random.key(0)
SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3, 4, 7))]


@jax.jit
def _advance(game, state, action):
    after, reward = game.step(state, action, KEY)
    return after, reward, game.view(after), game.observe(after, 1 - after.mover)


class Both:
    """One game in the engine and in the plain rules."""

    def __init__(self, seed):
        self.game, self.plain, self.made = drawn(seed), PlainArmies(Description(seed)), []
        self.state, self.view = jax.device_get(_begin(self.game))

    def offered(self):
        facts, plain = self.game.facts, self.plain
        return {
            tuple(plain.own(divmod(int(at), facts.columns), plain.turn) for at in facts.ends[x]): x
            for x in np.flatnonzero(self.view.legal)
        }

    def act(self, move):
        stepped = _advance(self.game, self.state, self.offered()[move])
        self.state, self.reward, self.view, self.waiting = jax.device_get(stepped)
        self.made.append((move, self.plain.act(*move)))


@jax.jit
def _begin(game):
    return game.start(KEY), game.view(game.start(KEY))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_games_agree_with_the_plain_rules(seed):
    dice, results, facts = random.Random(seed), set(), drawn(seed).facts
    for _ in range(40):
        both = Both(seed)
        while (plain := both.plain).returns is None:
            assert not both.state.ended and both.offered().keys() == plain.legal()
            both.act(dice.choice(sorted(plain.legal())))
            owner, kind, _, _, suspects = both.state.pieces
            held = np.flatnonzero(owner >= 0)
            standing = {divmod(x, facts.columns): (owner[x], facts.kinds[kind[x]]) for x in held}
            assert standing == plain.pieces
            assert (suspects[held] >> kind[held] & 1).all(), "a deduction ruled out the truth"
            assert both.reward.tolist() == (plain.returns or [0, 0])
            lost = [plain.dead.count((1 - plain.turn, x)) for x in facts.kinds * facts.shows_ranks]
            assert split(facts, both.view.observation).lost[0] * facts.counts[: len(lost)] == (
                pytest.approx(lost)
            )
        assert both.state.ended and not both.view.legal.any()
        results.add(plain.returns[0])
    assert results >= {1, -1}


def lines_that_fit(seed, made, enemy):
    """By brute force: each game with another enemy layout that tells the players the same."""
    described, moves = Description(seed), [move for move, _ in made]
    turns = range(enemy, 2 * len(described.army), 2)
    found = {}
    for order in itertools.permutations(moves[turn] for turn in turns):
        plain, line = PlainArmies(described), list(moves)
        line[turns.start : turns.stop : 2] = order
        pairs = zip(line, made, strict=True)
        if all(move in plain.legal() and plain.act(*move) == told for move, (_, told) in pairs):
            layout = frozenset(zip((move[0] for move in order), described.army, strict=True))
            found[layout] = line, plain
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_the_samples_are_just_the_armies_that_fit(seed):
    game, dice, sizes = drawn(seed), random.Random(seed), []
    facts, sampler = game.facts, game.sampler
    note = jax.jit(sampler.note)
    draw = jax.jit(lambda view, record: sampler.draw(view, record, Model(None), KEY, 1_024))
    for player, moves in [(1, 1), (0, 8), (1, 15), (0, 24), (1, 31), (0, 40)]:
        both, record = Both(seed), sampler.blank()
        while both.plain.returns is None and both.plain.moves <= moves:
            if both.state.mover == player:
                record = note(record, both.view)
                view, kept, made = both.view, record, list(both.made)
            both.act(dice.choice(sorted(both.plain.legal())))
        samples, fits = jax.device_get(draw(view, kept))
        assert fits == (len(made) >= facts.placements)
        if not fits:
            continue
        rows = {
            frozenset(
                (divmod(at, facts.columns), facts.kinds[x]) for at, x in enumerate(kinds) if x >= 0
            ): row
            for row, kinds in enumerate(samples.layouts[:, 1 - player].tolist())
        }
        fitting = lines_that_fit(seed, made, 1 - player)
        assert rows.keys() == fitting.keys()
        sizes.append(len(rows))
        for layout, row in list(rows.items())[:3]:
            replayed = Both(seed)
            for move in fitting[layout][0]:
                replayed.act(move)
            assert_alike(take(samples, row), replayed.state)
        assert_beliefs_fit(facts, view, player, [plain for _, plain in fitting.values()])
    assert max(sizes) > 2 * min(sizes)


def assert_alike(*states):
    """An empty square's kind and marks have no meaning."""

    def tidy(state):
        owner, *rest = state.pieces
        return state._replace(pieces=(owner, *(x * (owner >= 0) for x in rest)))

    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), *map(tidy, states))


def assert_beliefs_fit(facts, view, player, worlds):
    """No kind that a piece could be is ruled out. Shown ranks make the chances roughly exact."""
    exact = np.zeros((facts.squares, len(facts.kinds)))
    for plain in worlds:
        for square, (owner, letter) in plain.pieces.items():
            row, column = plain.own(square, player)
            exact[row * facts.columns + column, facts.kinds.index(letter)] += owner != player
    guessed = np.asarray(beliefs(facts, split(facts, view.observation)))
    assert (guessed[exact > 0] > 0).all()
    if facts.shows_ranks:
        assert np.array_equal(guessed.any(0), exact.any(0)), "a kind that is all dead has a chance"
        assert np.abs(guessed - exact / len(worlds)).max() < 0.3
