"""The table that a person sees."""

import collections
import random

import pytest

from rnad_core.families.rummikub import tiles
from rnad_core.families.rummikub.keeping import rearranged
from rnad_core.games.text.position import play
from tests.kit import game_of


@pytest.mark.parametrize(
    ("table", "laid", "wanted"),
    [
        ("", "R3 R1 R2 R4 R5 R6", "R1 R2 R3 R4 R5 R6"),
        ("O4 O5 O6 / O1 O2 O3", "O7", "O4 O5 O6 O7 / O1 O2 O3"),
        ("R1 R2 R3 / B1 B2 B3 / K1 K2 K3", "O9 B9 K9", "R1 R2 R3 / B1 B2 B3 / K1 K2 K3 / B9 K9 O9"),
        ("J R5 R6 / R9 B9 K9", "O9", "J R5 R6 / R9 B9 K9 O9"),
        ("R1 R2 R3 R4 R5 / R9 B9 K9", "R3", "R9 B9 K9 / R1 R2 R3 / R3 R4 R5"),
    ],
)
def test_a_play_breaks_only_the_sets_that_it_must(table, laid, wanted):
    earlier = tuple(tuple(tiles.read_tiles(x)) for x in table.split("/") if x)
    assert " / ".join(map(tiles.spell, rearranged(earlier, tiles.read_tiles(laid)))) == wanted


@pytest.mark.slow
def test_a_whole_game_keeps_more_sets_than_the_solver_does():
    def shown(position):
        sets = position.scene(None).hands[1].sets
        return [tuple(tiles.NAMES.index(x.name) for x in pieces) for pieces in sets]

    def kept(earlier, later):
        return (
            collections.Counter(map(frozenset, earlier))
            & collections.Counter(map(frozenset, later))
        ).total()

    rng, ours, solvers = random.Random(0), 0, 0
    for deal in range(3):
        position = game_of("rummikub").position(None).after(deal)
        while position.returns is None:
            earlier, position = shown(position), play(position, rng.choice(position.candidates))
            later, solved = shown(position), tiles.sets_of(position.games.table[0])
            assert all(map(tiles.type_of, later))
            assert sorted(x for kinds in later for x in kinds) == tiles.listed(
                position.games.on_table[0]
            )
            ours, solvers = ours + kept(earlier, later), solvers + kept(earlier, solved)
    assert ours > solvers
