"""Exact NashConv is given only where the information states can bear it."""

import collections
import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pyspiel
import pytest

from rnad_core import GameInfo, RnadError, Signature, View, make_agent, make_game, nash_conv
from rnad_core.agents.base import Uniform
from rnad_core.errors import RnadWarning
from rnad_core.games.openspiel import loading, tabulation
from rnad_core.games.openspiel.tabulation import tabulate_tree
from rnad_core.games.tree.game import tabulated_game
from rnad_core.games.tree.walk import walk_tree
from tests.kit import game_of

REPEAT_YOUR_MOVE = """EFG 2 R "" {{ "A" "B" }} ""
p "" 1 1 "" {{ "l" "r" }} 0
p "" 1 2 "" {{ "l" "r" }} 0
t "" 1 "" {{ 1 -1 }}
t "" 2 "" {{ -1 1 }}
p "" 1 {after_right} "" {{ "l" "r" }} 0
t "" 3 "" {{ -1 1 }}
p "" 2 1 "" {{ "l" "r" }} 0
t "" 4 "" {{ 1 -1 }}
t "" 5 "" {{ 1 -1 }}
"""


def gambit(folder, after_right):
    """The file is named after a game that is exempt from the check, which must not matter."""
    (folder / "goofspiel.efg").write_text(REPEAT_YOUR_MOVE.format(after_right=after_right))
    return f"efg_game(filename={folder / 'goofspiel.efg'})"


def test_a_player_who_forgets_their_move_has_no_nash_conv_until_the_file_is_mended(tmp_path):
    with pytest.warns(RnadWarning, match="first player has forgotten"):
        game = make_game(gambit(tmp_path, after_right=2))
    assert game.info.tabulated and not game.info.solvable
    with pytest.raises(RnadError, match="perfect recall"):
        nash_conv(game, Uniform())
    assert nash_conv(make_game(gambit(tmp_path, after_right=3)), Uniform()) == pytest.approx(1)


def test_the_whole_walk_finds_what_the_first_histories_hid(tmp_path):
    rules = loading.load(gambit(tmp_path, after_right=2))
    assert tabulation.first_fault(rules, 2) is None
    with pytest.raises(RnadError, match=r"has forgotten.*or set backend to host"):
        tabulate_tree(rules, 100, solvable=True)


def test_a_string_that_says_more_than_the_tensor_is_found():
    rules = loading.load("dark_hex(board_size=2)")
    unknown = dataclasses.replace(rules, signature=dataclasses.replace(rules.signature, game="own"))
    assert "have the same tensor" in tabulation.first_fault(unknown, 1_000)
    assert tabulation.first_fault(rules, 1_000) is None


def best_response_to_uniform(reached, player):
    """By recursion on sets of histories, in which a player knows their own tries and outcomes."""
    value, by_knowledge = 0.0, collections.defaultdict(list)
    while reached:
        state, reach = reached.pop()
        if state.is_terminal():
            value += reach * state.returns()[player]
        elif state.current_player() == player:
            by_knowledge[state.observation_string(player)].append((state, reach))
        else:
            actions = state.legal_actions()
            reached += [(state.child(action), reach / len(actions)) for action in actions]
    for alike in by_knowledge.values():
        value += max(
            best_response_to_uniform([(state.child(a), reach) for state, reach in alike], player)
            for a in alike[0][0].legal_actions()
        )
    return value


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("dark_hex(board_size=2)", "auto"),
        ("dark_hex(board_size=2)", "observation"),
        pytest.param("dark_hex(num_rows=3,num_cols=2)", "auto", marks=pytest.mark.slow),
    ],
)
def test_dark_hex_hides_the_number_of_tries(name, shown):
    game, start = game_of(name, input=shown), pyspiel.load_game(name).new_initial_state()
    wanted = sum(best_response_to_uniform([(start, 1.0)], player) for player in (0, 1))
    assert nash_conv(game, Uniform()) == pytest.approx(wanted)
    tree = game.exact.tree
    assert len(tree.slot) == len(game_of(name).exact.tree.legal)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Pennies:
    """Nobody observes anything. The first of the `movers` wins 2 or 1 if the two coins match."""

    movers: tuple[int, int]
    info = GameInfo(Signature("pennies", "observation", (1,), 2), 2, 2, 2, 2.0, perfect_recall=True)

    def start(self, key):
        return jnp.int32(0), jnp.int32(0)

    def step(self, state, action, key):
        won = (state[0] == 1) * (action == state[1]) * (2.0 - action)
        return (state[0] + 1, action), jnp.stack([won, -won])

    def view(self, state):
        return View(jnp.zeros(1), jnp.ones(2, bool))

    def observe(self, state, player):
        return jnp.zeros(1)

    def mover(self, state):
        return jnp.array(self.movers)[state[0] % 2]

    def ended(self, state):
        return state[0] >= 2


def test_a_jax_game_is_held_to_its_claim_of_perfect_recall():
    with pytest.raises(RnadError, match="declares perfect_recall"):
        walk_tree(Pennies((0, 0)), 100)


def test_players_with_the_same_view_have_information_states_of_their_own():
    info = dataclasses.replace(Pennies.info, backend="tree")
    game = tabulated_game(walk_tree(Pennies((0, 1)), 100), info)
    np.testing.assert_allclose(make_agent("cfr", game).table, [[1 / 3, 2 / 3]] * 2, atol=0.01)
