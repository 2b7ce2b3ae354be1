"""What can be known of a GPU without one, or JAX's CUDA build. `make gpu-compile` goes further."""

import functools
import os

import jax
import jax.numpy as jnp
import pytest
from jax.extend.core import jaxprs_in_params

from benchmarks.gpu_cases import GAMES, cases, program, without_host_calls
from rnad_core import runtime
from rnad_core.families.tafl.squares import bounded_while
from rnad_core.learners.catalog import LEARNERS
from rnad_core.learners.parts.soap import scale_by_soap
from rnad_core.networks.catalog import NETWORKS
from tests.kit import game_of, run_settings


def for_cuda(traced):
    return traced.lower(lowering_platforms=("cuda",)).as_text()


def waits(jaxpr):
    """Its branches and its loops of unknown length, leaving out what only a CPU runs."""
    for equation in jaxpr.eqns:
        inner = list(jaxprs_in_params(equation.params))
        if platforms := equation.params.get("branches_platforms"):
            inner = [inner[platforms.index(None)]]
        elif equation.primitive.name in ("cond", "while"):
            yield equation.primitive.name
        for part in inner:
            yield from waits(part)


def check(case):
    with without_host_calls():
        function, arguments = program(case)
        traced = function.trace(*arguments)
    assert "lapack" not in for_cuda(traced), case
    if case.startswith("match"):
        between_blocks, *in_steps = waits(traced.jaxpr)
        assert between_blocks == "while" and bool(in_steps) == (":mcts:" in case), case


@pytest.mark.parametrize(
    "case", ["train:rnad:mlp:hidden", "match:heuristic:junqi", "match:mcts:connect_four"]
)
def test_it_lowers_for_cuda_and_no_step_of_a_game_waits(case):
    check(case)


@functools.cache
def training_cases():
    """Each operation is lowered alone, so it is enough to meet each learner, network and game once.

    R-NaD trains every network, since its optimiser's operations follow the shapes of the weights.
    """
    training, chosen, met = [x for x in cases() if x.startswith("train")], [], set()
    for case in training:
        if not met >= (words := set(case.split(":"))) or "rnad" in words:
            chosen.append(case)
            met |= words
    assert met >= {*LEARNERS, *NETWORKS, *GAMES}
    return chosen


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_so_it_is_with_every_learner_network_game_and_baseline(game):
    for case in (*training_cases(), *(x for x in cases() if x.startswith("match"))):
        if case.endswith(f":{game}"):
            check(case)


def test_a_bounded_loop_stops_at_the_same_place_on_either_device(monkeypatch):
    def doubled():
        return bounded_while(lambda x: x < 20, lambda x: 2 * x, jnp.int32(3), 10)

    on_cpu = doubled()
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *x, cpu, default: default(*x))
    assert on_cpu == doubled() == 24


def test_soap_multiplies_in_full_precision():
    soap, weights = scale_by_soap(), {"kernel": jnp.ones((3, 4)), "bias": jnp.ones(4)}
    text = for_cuda(jax.jit(soap.update).trace(weights, soap.init(weights)))
    assert 0 < text.count("dot_general") == text.count("[HIGHEST, HIGHEST]")


@pytest.mark.parametrize(
    ("has_cuda", "given", "added"),
    [(True, "--a", True), (True, "--xla_gpu_enable_triton_gemm=true", False), (False, "", False)],
)
def test_triton_is_off_unless_the_user_asks_for_it(monkeypatch, has_cuda, given, added):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: has_cuda)
    monkeypatch.setenv("XLA_FLAGS", given)
    runtime.avoid_triton()
    assert os.environ["XLA_FLAGS"] == given + " --xla_gpu_enable_triton_gemm=false" * added


def test_only_a_run_that_insists_on_a_gpu_gets_a_larger_batch():
    def sizes(**keys):
        settings = run_settings(game_of("junqi(board=mid,moves=whole)"), **keys)
        return settings.batch_size, settings.deployment_games

    batch, layouts = sizes(device="cpu")
    assert sizes() == sizes(device="gpu", updates=None, decisions=10**6) == (batch, layouts)
    larger, more = sizes(device="gpu")
    assert larger / batch == more / layouts > 1
    assert sizes(device="gpu", batch_size=8)[0] == 8
