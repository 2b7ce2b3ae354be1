import numpy as np
import pytest

from rnad_core.agents.base import Uniform
from rnad_core.agents.tabular import TabularAgent
from rnad_core.evaluation.monitor import Monitor
from tests.kit import game_of


def test_values_for_a_player_who_always_bets():
    game, bettor = game_of("kuhn_poker"), TabularAgent(np.tile([0.0, 1.0], (12, 1)))
    monitor = Monitor(game, 2, game.views._replace(information_state=np.arange(12)))
    # Uniform folds to half of the first player's bets, and to a quarter of the second player's.
    assert monitor(bettor, Uniform()) == pytest.approx(
        {
            "nash_conv": 2 / 3,
            "exploitability": 1 / 3,
            "win_rate_vs_uniform": (0.75 + 0.625) / 2,
            "mean_return": (0.5 + 0.25) / 2,
            "probe_entropy": 0,
            "probe_drift": 0.5,
        }
    )
    assert monitor(Uniform(), Uniform())["probe_entropy"] == pytest.approx(np.log(2))
