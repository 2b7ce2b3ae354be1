"""R-NaD as published (Perolat et al., 2022, arXiv 2206.15378), from `equations.py`."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Int, PRNGKeyArray

from rnad_core.batch import Batch
from rnad_core.learners.base import Learner
from rnad_core.learners.parts.optimizers import norm
from rnad_core.learners.rnad import equations
from rnad_core.learners.rnad.equations import Regularised
from rnad_core.learners.rnad.settings import RnadSettings
from rnad_core.networks.prediction import Frozen, Prediction
from rnad_core.types import Metrics, Weights


class RnadState(NamedTuple):
    update: Int[Array, ""]
    online: Weights
    target: Weights
    anchor: Frozen
    old_anchor: Frozen
    adam: optax.OptState


class Published(Learner):
    Settings = RnadSettings
    settings: RnadSettings

    def init(self, weights: Weights, key: PRNGKeyArray) -> Any:
        anchor = self.freeze(weights)
        return RnadState(jnp.int32(0), weights, weights, anchor, anchor, self.adam().init(weights))

    def update(self, state: Any, batch: Batch) -> tuple[Any, Metrics]:
        value = batch.forward(self.network, state.target).value
        loss = partial(self.loss, state, batch, self.anchors(state, batch), value)
        gradient, metrics = batch.gradient(self.network, state.online, loss)
        return self.step(state, gradient), metrics | {"gradient_norm": norm(gradient)}

    def loss(
        self, state: Any, batch: Batch, anchors: Any, value: Array, online: Prediction
    ) -> tuple[Array, Metrics]:
        """The NeuRD loss (6), plus the value's regression to its v-trace target (7)."""
        s, fixed = self.settings, jax.lax.stop_gradient(online)
        game = self.transformed(state.update, batch, fixed, anchors)
        steps, end = equations.Steps.of(batch, game, value), batch.bootstrap(value)
        target, td_error = equations.vtrace(steps, end, s.trace_lambda, s.c_bar, s.rho_bar)
        q = equations.action_values(batch, value[..., None], game.penalties, td_error)
        force = equations.advantages(q, online.policy, s.advantage_clip)
        weight = equations.loss_weights(batch)
        centred = online.per_view(equations.centred_logits)
        policy_loss = batch.sum(weight * equations.neurd_loss(centred, force, s.beta))
        value_loss = batch.sum(weight * (online.value - target) ** 2)
        losses = {"policy_loss": policy_loss, "value_loss": value_loss}
        return policy_loss + value_loss, losses | self.measures(batch, fixed, anchors[0])

    def anchors(self, state: Any, batch: Batch) -> tuple[Prediction, Prediction]:
        """The regularisation policies of (1). Half of the time the old one has no weight."""
        old = batch.forward(self.network, state.old_anchor, needed=self.phase(state.update)[0] < 1)
        return batch.forward(self.network, state.anchor), old

    def transformed(
        self, update: Array, batch: Batch, online: Prediction, anchors: Any
    ) -> Regularised:
        """A fixed opponent keeps its own policy, and pays no penalty."""
        game = online.per_view(partial(self.regularise, update), *anchors)
        if not self.settings.opponent:
            return game
        fixed = batch.opposing[..., None]
        policy = jnp.where(fixed, batch.behaviour_policy, game.policy)
        return equations.regularised(policy, ~fixed * game.penalties)

    def regularise(self, update: Array, *policies: Prediction) -> Regularised:
        """The reward transformation (2). Fine-tuning rounds the policy that the returns follow."""
        s, policy = self.settings, policies[0].policy
        if s.round_from is not None:
            policy = jnp.where(update >= s.round_from, s.rounding(policy), policy)
        return equations.regularised(policy, self.penalties(update, *policies))

    def penalties(self, update: Array, *policies: Prediction) -> Array:
        """`η·L(a)` (1)."""
        online, anchor, old_anchor = policies
        alpha = self.phase(update)[0]
        return self.settings.eta * equations.log_ratio(online, anchor, old_anchor, alpha)

    def step(self, state: Any, gradient: Weights) -> Any:
        """The dynamics step and, at an iteration's end, the update of the anchors (9)."""
        clipped = optax.tree.clip(gradient, -(limit := self.settings.gradient_clip), limit)
        steps, adam = self.adam().update(clipped, state.adam)
        online = optax.apply_updates(state.online, self.descent(state.update, steps))
        target = optax.incremental_update(online, state.target, self.settings.tau)
        anchor, old_anchor = jax.lax.cond(
            self.phase(state.update)[1],
            lambda: (self.freeze(target), state.anchor),
            lambda: (state.anchor, state.old_anchor),
        )
        moved = RnadState(state.update + 1, online, target, anchor, old_anchor, adam)
        return state._replace(**moved._asdict())

    def measures(self, batch: Batch, pi: Prediction, anchor: Prediction) -> Metrics:
        return {"entropy": batch.mean(pi.entropy), "kl_to_anchor": batch.mean(pi.kl(anchor))}

    def adam(self) -> optax.GradientTransformation:
        return optax.scale_by_adam(**vars(self.settings.adam))

    def descent(self, update: Array, steps: Weights) -> Weights:
        return optax.tree.scale(-self.settings.learning_rate, steps)

    def phase(self, update: Array) -> tuple[Array, Array]:
        sizes, repeats = self.settings.iteration_sizes, self.settings.iteration_repeats
        return equations.phase(update, sizes, repeats)
