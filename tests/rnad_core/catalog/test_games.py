import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnad_core import RnadError, make_game, nash_conv
from rnad_core.agents.base import Uniform
from rnad_core.catalog.games import describe, same_game
from rnad_core.games.base import GameSettings, HostGame
from rnad_core.games.openspiel.loading import constant_sum_names
from rnad_core.games.tree.arrays import END
from tests.kit import game_of


def test_small_games_are_tabulated_and_big_ones_are_not():
    assert not isinstance(game_of("leduc_poker"), HostGame)
    assert isinstance(game_of("backgammon"), HostGame)
    assert isinstance(game_of("kuhn_poker", backend="host"), HostGame)
    assert isinstance(make_game("leduc_poker", max_histories=1_000), HostGame)


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("kuhn_poker(players=3)", {}, "is for 3 players"),
        ("catch", {}, "choose a game for two"),
        ("matrix_pd", {}, "not zero-sum"),
        ("liars_dice_ir", {}, "no tensor"),
        ("repeated_poker", {}, "needs parameters"),
        ("leduc_pokr", {}, "did you mean 'leduc_poker'"),
        ("", {}, "unknown game"),
        ("leduc_poker(player=2)", {}, "did you mean 'players'"),
        ("leduc_poker(players=2", {}, "brackets"),
        ("leduc_poker(players=two)", {}, "check the game's parameters"),
        ("kuhn_poker(players=1)", {}, "check the game's parameters"),
        ("universal_poker(numRanks=20)", {}, "it crashes: invalid number of ranks: 20"),
        ("mnk(m=30000,n=30000)", {}, "over 256 MiB; choose a smaller game"),
        ("dots_and_boxes(num_rows=300,num_cols=300)", {}, "10,000,000 moves"),
        ("hex(num_rows=3,num_cols=4,plain_obs_tensor=true)", {}, "remove plain_obs_tensor"),
        ("misere(game=nim(piles=4))", {}, "nim has no parameter 'piles'"),
        ("goofspiel(num_cards=3000)", {}, "4 GiB of views"),
        ("hex(board_size=0)", {}, "no legal action"),
        ("efg_game(filename=absent.efg)", {}, "finds no file 'absent.efg'"),
        ("misere(game=nym())", {}, "nym is not one of OpenSpiel's games"),
        pytest.param("blotto(coins=500,fields=9)", {}, "it needs over", marks=pytest.mark.slow),
        ("chess", {"backend": "tree"}, "the limit is 1,000,000 histories"),
        ("tic_tac_toe", {"input": "information_state"}, "set input to observation"),
        ("kuhn_poker", {"backend": "gpu"}, "choose from auto, tree, device, host"),
    ],
)
def test_refusals_give_their_reason_and_print_nothing(name, options, reason, capfd):
    with pytest.raises(RnadError, match=reason):
        make_game(name, **options)
    assert capfd.readouterr().err == ""


def test_case_and_spaces_do_not_matter():
    typed = describe(GameSettings(" Goofspiel( Num_Cards = 3, imp_info=TRUE ) "))
    assert same_game(typed.name, "goofspiel(imp_info=true,num_cards=3)")
    assert typed.signature.actions == 3


@pytest.mark.parametrize("name", ["nim(pile_sizes=4)", "misere(game=nim(Pile_Sizes=4))"])
def test_a_parameter_that_is_text_may_look_like_a_number(name):
    # Four objects can be taken in 2 ** 3 ways.
    assert np.sum(make_game(name).exact.tree.mover == END) == 8


def test_openspiels_python_games_are_known():
    assert nash_conv(game_of("python_kuhn_poker"), Uniform()) == pytest.approx(11 / 12)
    assert {"python_tic_tac_toe", "kuhn_poker"} <= set(constant_sum_names())


def test_defaults_spelled_out_name_the_same_game():
    assert same_game("kuhn_poker", "kuhn_poker(players=2)")
    assert not same_game("leduc_poker", "leduc_poker(suit_isomorphism=true)")


@given(st.lists(st.sampled_from(["(", ")", ",", "=", " ", "players", "2", "x", "é", "name"])))
def test_no_game_string_gives_anything_but_a_game_or_a_message(pieces):
    try:
        info = describe(GameSettings("kuhn_poker" + "".join(pieces)))
    except RnadError as error:
        assert "\n" not in str(error)
    else:
        assert info.signature.actions == 2
