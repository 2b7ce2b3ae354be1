import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rnad_core import devices
from rnad_core.errors import DivergedError
from rnad_core.solvers import metagame
from rnad_core.training.loop import Trainer
from tests.kit import game_of, run_settings, same_arrays, small


def trainer_of(**keys):
    game = game_of("kuhn_poker")
    keys |= {"updates": 12, "batch_size": 16, "network": {"hidden": [4]}, "critic": "none"}
    return Trainer(game, run_settings(game, log_every=12, checkpoint_every=12, **keys))


def test_a_seed_has_the_same_bytes_in_any_company():
    trainer = trainer_of()
    alone = [trainer.advance(trainer.start(seed)) for seed in (0, 1, 2)]
    ahead = trainer.advance(trainer.start(1), 5)
    together = trainer.advance_all([trainer.start(2), ahead, trainer.start(0)])[::-1]
    for one, other in zip(alone, together, strict=True):
        assert same_arrays(one.state, other.state) and one.rows == other.rows
    assert not same_arrays(alone[0].state, alone[1].state)


@pytest.mark.slow
def test_seeds_in_one_program_learn_what_they_would_alone(monkeypatch):
    """SOAP's axes are arbitrary where variances tie, so this takes Adam."""
    trainer = trainer_of(plan="dense", optimizer="adam")
    starts = [trainer.start(0), trainer.advance(trainer.start(1), 5)]
    alone = list(map(trainer.advance, starts))
    monkeypatch.setattr(devices, "prefers_dense", lambda *_: True)
    for one, other in zip(alone, trainer.advance_all(starts), strict=True):
        assert (one.update, one.decisions) == (other.update, other.decisions)
        for a, b in zip(jax.tree.leaves(one.state), jax.tree.leaves(other.state), strict=True):
            np.testing.assert_allclose(a, b, atol=1e-4)


def test_seldom_work_stays_a_branch_for_seeds_in_one_program():
    doubled = jax.vmap(lambda is_due, x: devices.lazy_cond(is_due, lambda: 2 * x, x))
    arguments = jnp.array([True, False]), jnp.array([3, 5])
    assert doubled(*arguments).tolist() == [6, 5]
    assert "cond" in {step.primitive.name for step in jax.make_jaxpr(doubled)(*arguments).eqns}


def test_seeds_in_one_program_call_psros_solver_only_at_an_iterations_end(monkeypatch):
    calls, solve = [], metagame.nash_average
    monkeypatch.setattr(metagame, "nash_average", lambda x: calls.append(x) or solve(x))
    monkeypatch.setattr(devices, "prefers_dense", lambda *_: True)
    game, keys = game_of("kuhn_poker"), {"learner": "psro", "response_updates": 8, **small("psro")}
    trainer = Trainer(game, run_settings(game, batch_size=4, network={"kind": "table"}, **keys))
    after = trainer.advance_all([trainer.start(0), trainer.start(1)])
    assert [x.update for x in after] == [10, 10] and len(calls) == 2


def test_seeds_that_would_not_fit_together_take_turns(monkeypatch):
    monkeypatch.setattr("rnad_core.training.placement.cores", lambda: 2)
    assert trainer_of().seeds_at_once == 3
    monkeypatch.setattr("rnad_core.training.placement.memory_limit", lambda: 1_000)
    assert trainer_of().seeds_at_once == 1


def test_the_seed_that_diverges_is_named():
    trainer = trainer_of()
    sound = trainer.start(0)
    broken = jax.tree.map(lambda x: np.full_like(x, np.nan), trainer.export(sound).weights)
    with pytest.raises(DivergedError) as caught:
        trainer.advance_all([sound, trainer.start(7, broken)])
    assert caught.value.seed == 7
