"""Which devices a run trains on, and moving its state onto them and off again."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any, TypeVar

import jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from rnad_core import devices
from rnad_core.errors import RnadError
from rnad_core.learners.settings import RunSettings
from rnad_core.runtime import GPU_REMEDY

_Tree = TypeVar("_Tree")


@dataclasses.dataclass(frozen=True)
class Placement:
    home: Any
    """This process's first device."""
    mesh: Mesh | None

    @classmethod
    def of(cls, settings: RunSettings) -> "Placement":
        platform = None if settings.device == "auto" else settings.device
        # A plugin that fails to start raises only once, and its reason must reach the user.
        jax.devices()
        try:
            found = jax.devices(platform)
        except RuntimeError:
            raise RnadError(
                f"device: JAX finds no GPU; on a machine that has one, {GPU_REMEDY}, or else set "
                "device to auto"
            ) from None
        if len(found) < settings.devices:
            raise RnadError(
                f"devices: JAX finds {len(found)}, not {settings.devices}; lower it, or set "
                f"JAX_NUM_CPU_DEVICES={settings.devices} to split the CPU"
            )
        if jax.process_count() > 1 and settings.devices != len(found):
            raise RnadError(f"devices: these processes have {len(found)} in all; set it to that")
        mesh = devices.mesh_of(found[: settings.devices]) if settings.devices > 1 else None
        return cls(jax.local_devices(backend=platform)[0], mesh)

    def put(self, tree: _Tree) -> _Tree:
        if self.mesh is None:
            return jax.device_put(tree, self.home)
        everywhere = NamedSharding(self.mesh, PartitionSpec())
        return jax.tree.map(
            lambda x: jax.make_array_from_callback(x.shape, everywhere, lambda _: x),
            jax.tree.map(jax.numpy.asarray, tree),
        )

    def fetch(self, tree: _Tree) -> _Tree:
        return jax.tree.map(lambda x: x.addressable_data(0), tree) if self.mesh else tree


def describe_device(settings: RunSettings) -> str:
    """In words, for a person who may have expected a GPU."""
    home = Placement.of(settings).home
    has_fallen_back = settings.device == "auto" and home.platform == "cpu"
    several = f"{settings.devices} × " if settings.devices > 1 else ""
    return several + home.device_kind + " (JAX finds no GPU)" * has_fallen_back


@contextlib.contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, jax.errors.JaxRuntimeError) as error:
        words = ("resource_exhausted", "out of memory")
        if not isinstance(error, MemoryError) and not any(x in str(error).lower() for x in words):
            raise
        raise RnadError(
            "training ran out of memory; lower batch_size, micro_batch, unroll, replay_size or "
            "seeds_at_once, or make the network smaller"
        ) from None
