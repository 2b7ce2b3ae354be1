import jax
import numpy as np
import pytest

from rnad_core.errors import RnadError
from rnad_core.networks.layers.convolution import as_board, banded, direct
from rnad_core.networks.pyramid import Pyramid
from rnad_core.types import Signature, View
from tests.kit import game_of, run_settings

SIZES = [(1, 1), (4, 2), (3, 7), (12, 5)]


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize(("side", "stride", "grow"), [(3, 1, False), (3, 2, False), (3, 1, True)])
def test_the_banded_product_is_xlas_convolution(size, side, stride, grow):
    rng = np.random.default_rng(0)
    start = [-(-length // 2) for length in size] if grow else size
    board, kernel = (np.float32(rng.normal(size=s)) for s in ((2, *start, 3), (side, side, 3, 4)))
    ours, xlas = (
        jax.jit(form, static_argnums=(2, 3))(board, kernel, stride, size if grow else None)
        for form in (banded, direct)
    )
    assert ours.shape == (2, *(-(-length // stride) for length in size), 4)
    np.testing.assert_allclose(ours, xlas, atol=1e-4)


def test_a_gradient_on_a_cpu_holds_none_of_xlas_slow_convolutions():
    network = Pyramid(channels=2, inner_channels=2, inner_blocks=0, stem=3)
    signature = Signature("any", "observation", (11, 11, 2), 5)
    view = View(np.ones((2, 11, 11, 2), np.float32), np.ones((2, 5), bool))
    weights = jax.eval_shape(lambda: network.init(jax.random.key(0), signature))
    slope = jax.grad(lambda w: network.apply(w, view).value.sum())
    assert (
        "stablehlo.convolution"
        in jax.export.export(jax.jit(slope), platforms=["cuda"])(weights).mlir_module()
    )
    assert "stablehlo.convolution" not in jax.jit(slope).lower(weights).as_text()


@pytest.mark.parametrize("size", [*SIZES, (11, 11)], ids=str)
@pytest.mark.parametrize("actions", [None, 5])
def test_any_board_gives_a_logit_for_each_action_and_one_value(size, actions):
    network = Pyramid(channels=3, inner_channels=5, outer_blocks=1, head_blocks=1, stem=3)
    signature = Signature("any", "observation", (*size, 6), actions or size[0] * size[1])
    view = View(np.zeros((1, *size, 6), np.float32), np.ones((1, signature.actions), bool))
    output = jax.eval_shape(lambda: network.apply(network.init(jax.random.key(0), signature), view))
    assert (output.logits.shape, output.value.shape) == ((1, signature.actions), (1,))


def test_changing_the_kind_is_all_that_it_takes():
    keys = {"kind": "Pyramid", "hidden": [128, 128]}
    assert run_settings(game_of("junqi(board=mid)"), network=keys).network == Pyramid()
    on_openspiel = run_settings(game_of("tic_tac_toe", backend="host"), network=keys).network
    assert on_openspiel.planes == (3, 3, 3)
    with pytest.raises(RnadError, match=r"network\.kind: a pyramid needs a board"):
        run_settings(game_of("kuhn_poker"), network=keys)


def test_a_flat_observation_is_laid_out_as_a_board():
    flat = np.float32([[*range(12), 7, 8]])
    assert as_board(flat, (2, 2, 3))[0, 1, 2].tolist() == [5, 11, 7, 8]
