import jax
import numpy as np
import optax
import pytest

from rnad_core.learners.parts.optimizers import OPTIMIZERS

RNG = np.random.default_rng(0)
GRADIENTS = RNG.normal(size=(70, 5, 3)) * np.outer(2.0 ** np.arange(5), 2.0 ** np.arange(3))


def steps(optimizer, gradients):
    """The last row of each gradient is the bias's."""
    layers = {"kernel": np.float32(gradients[:, :-1]), "bias": np.float32(gradients[:, -1])}
    state = optimizer.init(jax.tree.map(lambda x: x[0], layers))
    made = jax.lax.scan(lambda state, x: optimizer.update(x, state)[::-1], state, layers)[1]
    return np.concatenate([made["kernel"], made["bias"][:, None]], 1)


def test_it_is_adam_until_it_has_found_axes():
    keys = {"b1": 0.6, "b2": 0.9}
    ours, adam = (
        steps(x(**keys), GRADIENTS[:39]) for x in (OPTIMIZERS["soap"], optax.scale_by_adam)
    )
    np.testing.assert_allclose(ours, adam, atol=1e-4)


@pytest.mark.parametrize(("name", "turns_along"), [("soap", True), ("adam", False)])
def test_turning_a_layers_inputs_and_outputs_turns_the_step(name, turns_along):
    left, right = (np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0] for n in (5, 3))
    optimizer = OPTIMIZERS[name](b1=0.6, b2=0.4)
    plain, turned = (steps(optimizer, x)[-1] for x in (GRADIENTS, left @ GRADIENTS @ right))
    assert np.allclose(turned, left @ plain @ right, atol=0.01) == turns_along


def test_an_attention_layer_is_one_matrix_and_odd_layers_are_left_apart():
    def made(shapes):
        layers = {
            "kernel": np.float32(GRADIENTS[:, :-1, :2].reshape(70, *shapes[0])),
            "bias": np.float32(GRADIENTS[:, -1, :2].reshape(70, *shapes[1])),
        }
        optimizer = OPTIMIZERS["soap"]()
        state = optimizer.init(jax.tree.map(lambda x: x[0], layers))
        found = jax.lax.scan(lambda state, x: optimizer.update(x, state)[::-1], state, layers)[1]
        assert jax.tree.map(np.shape, found) == jax.tree.map(np.shape, layers)
        return np.hstack([x.reshape(70, -1) for x in found.values()])

    dense, attention, odd = map(made, [((4, 2), (2,)), ((4, 2, 1), (2, 1)), ((2, 4), (2,))])
    np.testing.assert_allclose(attention, dense, atol=1e-6)
    np.testing.assert_allclose(odd[:39], dense[:39], atol=1e-4)
