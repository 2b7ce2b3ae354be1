"""The game of choosing an agent: its equilibrium, and its cycles."""

import graphlib

import jax
import numpy as np
import scipy
from jaxtyping import Array, Float, Int

_Table = Float[np.ndarray, "agents agents"]


def nash_average(returns: _Table) -> tuple[Float[np.ndarray, " agents"], np.ndarray]:
    """The equilibrium mixture of greatest entropy, and each agent's mean return against it.

    This is Nash averaging (Balduzzi et al., 2018, arXiv 1806.02643). `returns[i, j]` is what `i`
    earns from `j`. Copies are merged first and share their weight, so they change nothing.
    """
    table = returns / (np.abs(returns).max() or 1.0)
    _, originals, origin, copies = np.unique(
        table.round(9) + 0.0, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    mixture = (_flattest_equilibrium(table[np.ix_(originals, originals)]) / copies)[origin]
    return mixture, np.minimum(returns @ mixture, 0.0)


def nash_mixture(payoffs: Float[Array, "K K"], size: Int[Array, ""]) -> Float[Array, " K"]:
    """That mixture, of the first `size` agents. Under `jit` it calls back to the host."""

    def solve(payoffs: np.ndarray, size: int) -> np.ndarray:
        mixture = nash_average(np.array(payoffs, np.float64)[:size, :size])[0]
        return np.pad(mixture, (0, len(payoffs) - len(mixture))).astype(np.float32)

    shape = jax.ShapeDtypeStruct(payoffs.shape[:1], np.float32)
    return jax.pure_callback(solve, shape, payoffs, size, vmap_method="sequential")


def _flattest_equilibrium(table: _Table) -> Float[np.ndarray, " agents"]:
    mixture = _widest_equilibrium(table)
    used = mixture > 0
    # Every equilibrium leaves the agents in use indifferent, so only these moves can keep it one.
    moves = scipy.linalg.null_space(
        np.vstack([table[np.ix_(used, used)], np.ones(used.sum())]), 1e-9
    )
    if moves.size:
        start, limits = mixture[used], np.vstack([-table[np.ix_(~used, used)], np.eye(used.sum())])
        best = scipy.optimize.minimize(
            lambda x: -scipy.special.entr((start + moves @ x).clip(0)).sum(),
            np.zeros(moves.shape[1]),
            jac=lambda x: np.log((start + moves @ x).clip(1e-300)) @ moves,
            constraints=scipy.optimize.LinearConstraint(limits @ moves, lb=-limits @ start),
            method="SLSQP",
            options={"ftol": 1e-14, "maxiter": 1_000},
        )
        mixture[used] = (start + moves @ best.x).clip(0)
    return mixture / mixture.sum()


def _widest_equilibrium(table: _Table) -> Float[np.ndarray, " agents"]:
    """One that uses every agent that any equilibrium uses.

    Some equilibrium has each agent either in use or losing to it (Tucker's theorem). The linear
    programme finds the one in which the least of those weights and losses is greatest.
    """
    size = len(table)
    solution = scipy.optimize.linprog(
        c=[0.0] * size + [-1.0],
        A_ub=np.block([[table, np.zeros((size, 1))], [table - np.eye(size), np.ones((size, 1))]]),
        b_ub=np.zeros(2 * size),
        A_eq=[[1.0] * size + [0.0]],
        b_eq=[1.0],
    ).x[:size]
    return np.where(solution > np.maximum(-table @ solution, 0), solution, 0.0)


def strongest_cycle(margins: _Table) -> list[int]:
    """Agents of whom each beats the next and the last beats the first, or else none.

    `i` beats `j` if `margins[i, j]` is positive. Of all cycles, this has the widest weakest link.
    """
    beaten_by: dict[int, list[int]] = {agent: [] for agent in range(len(margins))}
    for winner, loser in sorted(np.argwhere(margins > 0).tolist(), key=lambda p: -margins[*p]):
        beaten_by[loser].append(winner)
        try:
            graphlib.TopologicalSorter(beaten_by).prepare()
        except graphlib.CycleError as error:
            return list(error.args[1][:-1])
    return []
