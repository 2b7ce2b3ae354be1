import pytest

import rnad_core
from rnad_core.agents.bot import Bot
from tests.kit import game_of


@pytest.mark.parametrize(
    ("board", "games"), [("tiny", 200), pytest.param("standard", 20, marks=pytest.mark.slow)]
)
def test_the_heuristic_beats_uniform(board, games):
    game = game_of(f"junqi(board={board})", backend="device")
    agents = (rnad_core.make_agent(name, game) for name in ("heuristic", "uniform"))
    assert rnad_core.match(game, *agents, games=games).win > 0.7


def test_it_takes_a_shown_flag():
    game = game_of("junqi")
    position = game.position("red: F@b1 4@d11 9@a6; blue: F@d12 7@a7")
    policy = Bot(rnad_core.make_agent("heuristic", game), game).policy(position)
    assert {move.name: share for move, share in policy.items()}["d11-d12"] > 0.99
