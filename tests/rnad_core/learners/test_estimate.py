import pytest

from rnad_core.errors import RnadError
from rnad_core.learners.estimate import H100, estimate
from rnad_core.networks.cost import cost_of
from rnad_core.networks.mlp import Mlp
from rnad_core.networks.resnet import ResNet
from rnad_core.training.assembly import checked_state
from rnad_core.training.loop import Trainer
from rnad_core.types import Signature
from tests.kit import game_of, learner_of, run_settings


def test_an_mlp_costs_what_its_layers_add_up_to():
    signature = game_of("kuhn_poker").info.signature
    (inputs,), outputs = signature.observation_shape, signature.actions + 1
    cost = cost_of(Mlp(hidden=(5,), shared_torso=True), signature)
    assert cost == (5 * (inputs + 1) + 6 * outputs, 2 * 5 * (inputs + outputs), 5 + outputs)


def test_a_convolution_costs_its_window_at_every_square():
    """The zeros of the CPU's banded form do not count."""
    signature = Signature("any", "observation", (6, 7, 2), 7)
    shallow, deep = (cost_of(ResNet(channels=4, blocks=x), signature) for x in (0, 1))
    assert deep.flops - shallow.flops == 2 * (2 * 6 * 7 * 3 * 3 * 4 * 4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["leduc_poker", "junqi(board=tiny)"])
def test_memory_is_near_the_compilers_count(name):
    game = game_of(name)
    settings = run_settings(game, plan="dense", batch_size=1_024)
    function, arguments = Trainer(game, settings).program()
    counted = function.lower(*arguments).compile().memory_analysis().temp_size_in_bytes
    assert 1 / 3 < estimate(settings, game.info, H100).memory / counted < 3


def test_a_run_is_refused_by_a_containers_limit(monkeypatch, tmp_path):
    game, limit = game_of("leduc_poker"), tmp_path / "memory.max"
    monkeypatch.setattr("rnad_core.runtime._CGROUP_LIMITS", [limit])
    limit.write_text("max\n")
    run_settings(game, batch_size=500_000)
    limit.write_text(f"{2**26}\n")
    with pytest.raises(RnadError, match=r"batch_size: .* there are 0\.1; make it smaller"):
        run_settings(game, batch_size=500_000)


def flops_of(name, **keys):
    game = game_of(name)
    learner, _ = learner_of(game, **keys)
    return learner.flops(checked_state(learner), 1_024)


def test_useful_arithmetic_counts_the_critic():
    """Kuhn's critic has 26 inputs and three outputs. It values each step, and learns from it."""
    with_critic = flops_of("kuhn_poker", learner="ppo", critic="two_sided", critic_hidden=[8])
    assert with_critic - flops_of("kuhn_poker", learner="ppo") == 1_024 * 4 * 2 * (26 * 8 + 8 * 3)


def test_useful_arithmetic_counts_deployment_and_the_belief():
    """Tiny Junqi places four pieces of four kinds on four squares, with 32 hidden units."""
    name = "junqi(board=tiny,moves=whole)"
    tables = 3 * 4 * 4 + 4
    one_placement = 2 * (tables + (4 * 4 + 4) * 32 + 32 * 4)
    deployment = flops_of(name) - flops_of(name, deployment_games=0)
    assert deployment == 6 * 2 * 32 * 4 * one_placement
    assert flops_of(name) > flops_of(name, belief_rate=0)
