from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rnad_core.batch.rows import Rows, Runner
from rnad_core.types import View


class Heads(NamedTuple):
    absent: Any
    unread: Any
    read: Any


def test_chunks_differentiate_any_record_of_arrays():
    views = View(jnp.arange(10.0).reshape(5, 2), jnp.ones((5, 3), bool))
    used = jnp.array([[True, False, True, True, True]])
    steps = jnp.arange(5)[None], used

    def heads(weights, views):
        return Heads(None, views.observation * weights, (views.observation @ weights) ** 2)

    def gradient(runner):
        rows = Rows(views, View.built, views.legal, *steps, runner, runner, in_order=True)
        return jax.grad(lambda w: runner.apply(heads, w, rows).read @ used[0])(jnp.ones(2))

    seen = np.asarray(views.observation[used[0]])
    for runner in (Runner(), Runner(2)):
        np.testing.assert_allclose(gradient(runner), 2 * seen.sum(1) @ seen)
