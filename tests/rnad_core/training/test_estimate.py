import pytest

from rnad_core.networks.cost import cost_of
from rnad_core.networks.mlp import Mlp
from rnad_core.training.estimate import H100, estimate
from rnad_core.training.loop import Trainer
from tests.kit import game_of, run_settings


def test_an_mlp_costs_what_its_layers_add_up_to():
    signature = game_of("kuhn_poker").info.signature
    (inputs,), outputs = signature.observation_shape, signature.actions + 1
    cost = cost_of(Mlp(hidden=(5,), shared_torso=True), signature)
    assert cost == (5 * (inputs + 1) + 6 * outputs, 2 * 5 * (inputs + outputs), 5 + outputs)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["leduc_poker", "junqi(board=tiny)"])
def test_memory_is_near_the_compilers_count(name):
    game = game_of(name)
    settings = run_settings(game, plan="dense", batch_size=1_024)
    function, arguments = Trainer(game, settings).program()
    counted = function.lower(*arguments).compile().memory_analysis().temp_size_in_bytes
    assert 1 / 3 < estimate(settings, game.info, H100).memory / counted < 3
