"""One run on several processes. The first leads, and alone touches files; the others follow it.

Before each chunk the leader sends out the whole state, so a follower keeps nothing that could
be lost or go stale.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import broadcast_one_to_all

from rnad_core.errors import RnadError

PATIENCE = 120
"""Seconds to wait for the others. JAX then aborts the process, and no error can be caught."""


class PeerLostError(RnadError):
    """JAX's own shutdown would wait for the lost process, so this one has to leave without it."""

    def __init__(self) -> None:
        super().__init__(
            "another process of this run has stopped; start them all again, and the run goes on "
            "from its last saved state"
        )


def join(coordinator: str | None, processes: int | None, process: int | None) -> None:
    """Under Slurm or MPI, JAX finds all three by itself."""
    # The leader and a follower reach a program through different callers. If it records those, JAX
    # 0.12 takes it for two programs, and on a CPU each waits for the other for ever.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            process,
            initialization_timeout=PATIENCE,
            coordinator_bind_address=coordinator,
        )
    except (ValueError, RuntimeError) as error:
        raise RnadError(
            f"could not join the other processes ({str(error).splitlines()[0][:200]}); start under "
            "Slurm, or give --coordinator, --processes and --process"
        ) from None


def announce(seed: int, until: int, state: Any) -> None:
    """The leader's half of a chunk. An `until` of zero dismisses the followers."""
    if jax.process_count() > 1:
        with watching_peers():
            broadcast_one_to_all(np.array([seed, until], np.uint32))
            if until:
                _share(state)


def orders(template: Callable[[int], Any]) -> Iterator[tuple[int, int, Any]]:
    """A follower's half: the seed, the last update and the state of each chunk."""
    while True:
        with watching_peers():
            seed, until = broadcast_one_to_all(np.zeros(2, np.uint32)).tolist()
            if not until:
                return
            state = _share(template(seed))
        yield seed, until, state


@contextlib.contextmanager
def watching_peers() -> Iterator[None]:
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if jax.process_count() > 1 and any(x in str(error).lower() for x in ("gloo", "nccl")):
            raise PeerLostError from None
        raise


def _share(tree: Any) -> Any:
    """As bytes, since the broadcast is a sum, which would turn −0 into 0."""
    leaves, structure = jax.tree.flatten(jax.tree.map(np.asarray, tree))
    packed = np.frombuffer(b"".join(leaf.tobytes() for leaf in leaves), np.uint8)
    ends = np.cumsum([leaf.nbytes for leaf in leaves])
    parts = np.split(np.asarray(broadcast_one_to_all(packed), np.uint8), ends[:-1])
    arrays = [
        x.copy().view(like.dtype).reshape(like.shape) for x, like in zip(parts, leaves, strict=True)
    ]
    return jax.tree.unflatten(structure, arrays)
