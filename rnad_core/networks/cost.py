"""What a network costs for one view, counted from its matrix products and convolutions."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.extend

from rnad_core.networks.base import blank_view, fresh_weights
from rnad_core.types import Signature


class Cost(NamedTuple):
    weights: int
    flops: int
    """The multiplications and additions of a forward pass."""
    activations: int
    """The numbers that its products give."""


@functools.cache
def weight_shapes(network: Any, signature: Signature) -> Any:
    """Traced once, since all the runs of a grid ask for the same ones."""
    return fresh_weights.eval_shape(network, signature, jax.random.key(0))


def cost_of(network: Any, signature: Signature) -> Cost:
    weights = weight_shapes(network, signature)
    traced = jax.make_jaxpr(lambda w: network.apply(w, blank_view(signature)))(weights)
    activations = sum(size for _, size in _products(traced.jaxpr))
    return Cost(count_weights(network, signature), _flops(traced), activations)


def flops_of(function: Callable[..., Any], *arguments: Any) -> int:
    """Of any function's products. Those in a loop count once."""
    return _flops(jax.make_jaxpr(function)(*arguments))


def _flops(traced: Any) -> int:
    return sum(2 * depth * size for depth, size in _products(traced.jaxpr))


def count_weights(network: Any, signature: Signature) -> int:
    return sum(array.size for array in jax.tree.leaves(weight_shapes(network, signature)))


def _products(jaxpr: Any) -> Iterator[tuple[int, int]]:
    """The terms in each sum, and the number of sums."""
    for step in jaxpr.eqns:
        # Of a choice by platform only the last branch counts, which is the plain form.
        inner = list(jax.extend.core.jaxprs_in_params(step.params))
        for part in inner[-1:] if "branches" in step.params else inner:
            yield from _products(part)
        if step.primitive.name == "dot_general":
            (summed, _), _ = step.params["dimension_numbers"]
            depth = math.prod(step.invars[0].aval.shape[axis] for axis in summed)
        elif step.primitive.name == "conv_general_dilated":
            window = math.prod(step.invars[1].aval.shape[:-1])
            depth = window // math.prod(step.params["lhs_dilation"])
        else:
            continue
        yield depth, step.outvars[0].aval.size
