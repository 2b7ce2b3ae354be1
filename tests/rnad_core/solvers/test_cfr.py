import pyspiel
import pytest

from rnad_core import make_agent, nash_conv
from rnad_core.evaluation.best_response import exploit
from rnad_core.games.openspiel import loading
from tests.kit import GOOFSPIEL, game_of


@pytest.mark.parametrize(
    "name", ["kuhn_poker", "leduc_poker", GOOFSPIEL, "liars_dice(dice_sides=3)"]
)
def test_cfr_plus_keeps_step_with_openspiels(name):
    spiel = loading.load(name).game
    solver = pyspiel.CFRPlusSolver(spiel)
    for iterations in range(1, 11):
        solver.evaluate_and_update_policy()
        ours = make_agent("cfr", game_of(name), cfr_iterations=iterations)
        wanted = pyspiel.nash_conv(spiel, solver.average_policy())
        assert nash_conv(game_of(name), ours) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(("name", "value"), [("kuhn_poker", -1 / 18), ("leduc_poker", -0.085606)])
def test_it_finds_the_published_value_of_the_game(name, value):
    game = game_of(name)
    found = exploit(game, make_agent("cfr", game)).best_response_values
    assert found == pytest.approx((value, -value), abs=1e-3)
