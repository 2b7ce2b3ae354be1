"""Sampled states against the true ones, and against posteriors worked out in OpenSpiel."""

import collections
import functools

import jax
import numpy as np
import pyspiel
import pytest

import rnad_core
from rnad_core.agents.search.critics import random_step
from rnad_core.agents.tabular import tabulate
from rnad_core.catalog.games import read_position
from rnad_core.families.rummikub.batch import Games, RummikubBatch
from rnad_core.games.base import GameSettings, Model
from rnad_core.games.text.spec import short_name
from rnad_core.games.tree.game import TreeSampler
from rnad_core.types import select, take
from tests.kit import game_of, random_agent, same_arrays

KEY = jax.random.key(0)


def posterior(name, policy, history):
    """By brute force: the chance of each history that gives the mover the same information."""
    true = pyspiel.load_game(name).new_initial_state()
    root, known, found = true.clone(), set(), {}
    player = functools.reduce(lambda state, x: state.child(x), history, root).current_player()
    for action in history:
        known.add(true.information_state_string(player))
        true.apply_action(action)
    wanted = true.information_state_string(player)

    def walk(state, reach):
        if state.is_terminal():
            return
        if state.current_player() == player:
            if state.information_state_string(player) == wanted:
                found[tuple(state.history())] = reach
            if state.information_state_string(player) not in known:
                return
        if state.is_chance_node():
            shares = dict(state.chance_outcomes())
        elif state.current_player() == player:
            shares = {x: 1 for x in state.legal_actions() if x in history}
        else:
            shares = policy.action_probabilities(state)
        for action, share in shares.items():
            walk(state.child(action), reach * share)

    walk(root, 1.0)
    return {x: reach / sum(found.values()) for x, reach in found.items()}


def distance(expected, drawn):
    """Total variation."""
    counts = collections.Counter(drawn)
    assert counts.keys() <= expected.keys()
    return sum(abs(counts[x] / len(drawn) - share) for x, share in expected.items()) / 2


@pytest.mark.parametrize("history", [(0, 3, 2), (4, 1, 2, 2, 1, 5, 1, 2)])
def test_leducs_frequencies_are_the_posterior(history):
    game = game_of("leduc_poker")
    agent, tree = random_agent(game), game.exact.tree

    def node_of(actions):
        position, node = read_position(GameSettings("leduc_poker")), 0
        for branch in functools.reduce(lambda at, x: at.after(x), actions, position).branches():
            node = tree.first_child[node] + branch
        return int(node)

    exact = posterior("leduc_poker", rnad_core.openspiel_policy(agent), history)
    sampler = TreeSampler.of(tree, tabulate(game, agent))
    nodes, _ = sampler.draw(game.view(node_of(history)), None, None, KEY, 2_000)
    assert max(exact.values()) > 1.2 * min(exact.values())
    assert distance({node_of(x): share for x, share in exact.items()}, nodes.tolist()) < 0.005


@pytest.mark.parametrize(
    ("name", "history"),
    [("phantom_ttt", (4, 4, 0, 8, 2, 2)), ("phantom_ttt(gameversion=abrupt)", (4, 0, 0, 4, 8))],
)
def test_phantom_frequencies_are_the_posterior(name, history):
    game = game_of(name)
    agent = random_agent(game)
    replay = jax.jit(game.step)

    def order_after(actions):
        return functools.reduce(lambda at, x: replay(at, x, KEY)[0], actions, game.start(KEY))

    exact = posterior(name, rnad_core.openspiel_policy(agent), history)
    expected = {np.asarray(order_after(x).order).tobytes(): share for x, share in exact.items()}
    view = game.view(order_after(history))
    draw = jax.jit(lambda: game.sampler.draw(view, None, Model(agent.policy), KEY, 10_000))
    drawn = [order.tobytes() for order in np.asarray(draw()[0].order)]
    noise = (len(expected) / len(drawn)) ** 0.5
    assert distance(expected, drawn) < 0.7 * noise < distance(expected, list(expected)) / 2


def each_turn(game, games, steps, look):
    """`look(state, record, key)` at each decision of some random games."""
    sampler = game.sampler
    blank = sampler.blank() if hasattr(sampler, "blank") else None

    def turn(carry, key):
        states, records = carry
        movers, live = jax.vmap(game.mover)(states), ~jax.vmap(game.ended)(states)
        record = select(movers == 0, *records)
        if blank is not None:
            record = jax.vmap(sampler.note)(record, jax.vmap(game.view)(states))
        records = tuple(select(movers == seat, record, x) for seat, x in enumerate(records))
        keys = jax.random.split(key, games)
        after, _ = random_step(game, states, jax.random.key_data(keys))
        return (select(live, after, states), records), (jax.vmap(look)(states, record, keys), live)

    starts = jax.vmap(lambda key: (game.start(key), (blank, blank)))(jax.random.split(KEY, games))
    looked, live = jax.device_get(jax.lax.scan(turn, starts, jax.random.split(KEY, steps))[1])
    return take(looked, live)


@pytest.mark.parametrize(
    ("name", "games", "steps"),
    [
        ("phantom_ttt", 4, 13),
        pytest.param("dark_hex(gameversion=adh)", 16, 17, marks=pytest.mark.slow),
        ("junqi(board=mid, mine_dies=true)", 6, 150),
        pytest.param("junqi(moves=whole)", 4, 500, marks=pytest.mark.slow),
    ],
)
def test_samples_look_the_same_to_the_mover_and_differ_in_what_is_hidden(name, games, steps):
    game = game_of(name)
    model = Model(rnad_core.make_agent("uniform", game).policy)

    def look(state, record, key):
        view = game.view(state)
        samples, fits = game.sampler.draw(view, record, model, key, 2)
        seen = jax.vmap(game.view)(samples)
        is_same = (seen.observation == view.observation).all() & (seen.legal == view.legal).all()
        others = jax.vmap(game.observe, (0, None))(samples, 1 - game.mover(state))
        is_deploying = short_name(name) == "junqi" and state.placed < game.facts.placements
        return fits, is_same, (others[0] != others[1]).any(), is_deploying

    fits, is_same, differ, is_deploying = each_turn(game, games, steps, look)
    assert (fits == ~is_deploying).all() and is_same[fits].all() and differ[fits].mean() > 0.5


@pytest.mark.slow
def test_a_junqi_sample_is_what_the_same_moves_would_make_of_its_army():
    """Replaying the game checks every fight, and what the enemy would have deduced from each."""
    game = game_of("junqi(board=mid, moves=whole)")
    facts, sampler, rng = game.facts, game.sampler, np.random.default_rng(0)
    step, view_of, note = map(jax.jit, (game.step, game.view, sampler.note))
    draw = jax.jit(lambda view, record: sampler.draw(view, record, Model(None), KEY, 4))

    def deployed(layouts):
        state, own = game.start(KEY), layouts.reshape(2, facts.rows, -1)
        homes = own[0].ravel()[facts.home_squares], own[1, ::-1].ravel()[facts.home_squares]
        for pair in zip(*(np.argsort(home, kind="stable") for home in homes), strict=True):
            for action in pair:
                assert view_of(state).legal[action]
                state = step(state, action, KEY)[0]
        return state

    for player in (0, 1, 0, 1):
        state, record, actions = game.start(KEY), sampler.blank(), []
        while not state.ended:
            if state.mover == player:
                record = note(record, view_of(state))
                last = view_of(state), record, actions[facts.placements :]
            actions.append(rng.choice(np.flatnonzero(view_of(state).legal)))
            state = step(state, actions[-1], KEY)[0]
        samples, fits = jax.device_get(draw(*last[:2]))
        assert fits and (samples.pieces.owner >= 0).sum() < 4 * facts.placements
        for sample in (take(samples, number) for number in range(4)):
            replayed = deployed(sample.layouts)
            for action in last[2]:
                assert view_of(replayed).legal[action]
                replayed = step(replayed, action, KEY)[0]
            for seat in range(2):
                assert np.array_equal(game.observe(sample, seat), game.observe(replayed, seat))


def test_junqi_does_not_sample_where_it_has_no_record_of_the_game():
    game = game_of("junqi(board=tiny)")
    position = game.position("red: F@a1 6@b2; blue: F@a4 5@b3")
    view = take(position.view(), 0)
    assert not jax.jit(
        lambda: game.sampler.draw(view, game.sampler.blank(), Model(None), KEY, 1)
    )()[1]


def test_rummikub_deals_afresh_just_the_tiles_that_the_mover_cannot_see():
    batch = RummikubBatch(Games.dealt(np.array([[1, 2]])), 32)
    for ply in range(24):
        view = batch.turn().view
        samples = game_of("rummikub").sampler(batch, 0, 3, 1, np.random.default_rng(ply))
        assert same_arrays(samples.turn().view, take(view, [0, 0, 0]))
        games = samples.games
        for racks, table, pool in zip(games.racks, games.on_table, games.pool, strict=True):
            drawable = np.bincount(pool[: games.left[0]], minlength=53)
            assert (racks.sum(0) + table + drawable == 2).all()
        assert not np.array_equal(*games.racks[:2])
        batch.step(view.legal[:, 1].astype(int))
    assert batch.games.on_table.any()
