"""What pieces see and are worth, against a plain search and sums worked out by hand."""

import heapq
import math
import random

import jax
import numpy as np
import pytest

from rnad_core.families.armies import material
from rnad_core.families.armies.sight import Maps
from rnad_core.games.text.position import play_line
from tests.kit import game_of

_sight = jax.jit(lambda game, observation, steps=20: game.squares.sight(observation, steps))


def maps_of(here):
    return Maps(*(x[:, 0] for x in jax.device_get(_sight(here.game, here.view().observation).maps)))


def counts(facts, letters):
    return np.float32([[letters.count(kind)] for kind in facts.kinds])


def test_a_lead_is_the_log_ratio_of_how_long_the_pieces_last():
    facts = game_of("stratego").facts
    own, enemy = counts(facts, "FBX3"), counts(facts, "FS9")
    # The spy alone removes the marshal, the general the miner, and nothing the bomb.
    strengths = 1 / 2.5 + 1 / 2.5 + 0.2 / 1.5, 1 / 3.5 + 1 / 2.5
    expected = math.log((strengths[0] + 0.1) / (strengths[1] + 0.1))
    assert material.lead(facts, own, enemy) == pytest.approx([expected])
    assert material.lead(facts, enemy, own) == pytest.approx([-expected])


def test_worth_follows_rank_but_for_what_only_a_spy_or_a_miner_can_do():
    facts = game_of("stratego").facts
    full = np.float32(facts.counts[:, None])

    def worth(enemy):
        return dict(zip(facts.kinds, material.worth(facts, full, enemy)[:, 0], strict=True))

    usual = worth(full)
    assert sorted("FX9876542", key=usual.get, reverse=True) == list("FX9876542")
    assert worth(full - counts(facts, "X"))["S"] < usual["2"] < usual["S"]
    assert worth(full - counts(facts, "B" * 6))["3"] < usual["4"] < usual["3"]


def steps_to(facts, goals, costs):
    """By Dijkstra's method. To pass through a square adds its cost."""
    found, waiting = {}, [(0, at) for at in goals]
    while waiting:
        cost, at = heapq.heappop(waiting)
        if at not in found:
            found[at] = cost
            onwards = cost + 1 + (0 if at in goals else costs[at])
            for other in np.flatnonzero(facts.edges[at]) if onwards < math.inf else ():
                heapq.heappush(waiting, (onwards, other))
    return found


@pytest.mark.parametrize("seed", range(4))
def test_the_way_to_the_flag_follows_the_shortest_open_path(seed):
    """Once the enemy's scout has run, its other piece must be the flag."""
    game, dice = game_of("stratego"), random.Random(seed)
    facts = game.facts
    free = [x for x in dice.sample(range(30, 100), 30) if not facts.is_lake[x]]
    others = zip("9BBBBBB22222222", free, strict=False)
    red = " ".join(f"{letter}@{facts.names[at]}" for letter, at in others)
    here = game.position(f"red: F@j1 {red}; blue: F@h1 2@a1; turn: blue")
    here = play_line(here, "a1-e1")
    owner, kind, *_ = here.state.pieces
    costs = np.select([owner < 0, (owner == 0) & facts.is_mobile[kind]], [0, 4], math.inf)
    nearest = steps_to(facts, [facts.square_named("h1")], costs)
    way = maps_of(here).way_to_flag[0]
    close = [at for at, steps in nearest.items() if steps <= 16]
    assert len(close) > 30
    assert 2 * (way.max() - way[close]) == pytest.approx([nearest[at] for at in close], abs=1e-3)


def test_a_piece_sees_what_it_can_take_and_what_can_take_it():
    game = game_of("stratego")
    here = game.position("red: F@a1 7@e4 2@f4 2@j4; blue: F@a10 8@f6 5@j6; turn: red")
    here = play_line(here, "f4-f6 f6-e6 j4-j6 j6-j5")
    maps, at = maps_of(here), game.facts.square_named
    major, general = map(game.facts.kinds.index, "79")
    assert maps.gain[major, at("j5")] > 0 > maps.gain[major, at("e6")]
    assert maps.threat[major, at("e5")] > 1 and maps.threat[major, at("f4")] == 0
    assert maps.threat[general, at("e5")] == 0 < maps.gain[general, at("e6")]
    assert maps.danger[major, at("e4")] > maps.danger[major, at("e3")] > 0
    assert maps.way_to_stranger.min() == maps.way_to_stranger.max()
