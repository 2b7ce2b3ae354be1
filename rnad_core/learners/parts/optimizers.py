"""The optimisers by name. Each scales a gradient, and the learner applies the rate and the sign."""

from collections.abc import Callable

import optax

from rnad_core.learners.parts.soap import scale_by_soap

OPTIMIZERS: dict[str, Callable[..., optax.GradientTransformation]] = {
    "adam": optax.scale_by_adam,
    "soap": scale_by_soap,
}
