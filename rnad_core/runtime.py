"""What the package needs of its process, and what that may use. This does not start JAX."""

import functools
import importlib.util
import os
import resource
import sys
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

from rnad_core.errors import RnadError

GPU_REMEDY = (
    "install rnad-pipeline[cuda] (or [cuda12] in its place, for a driver before 580 or a card "
    "below compute capability 7.5)"
)

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_CGROUP_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def require_supported_platform() -> None:
    if sys.platform == "win32":
        raise RnadError("rnad-pipeline runs on Linux and macOS; on Windows, install it in WSL 2")


def cores() -> int:
    """Counts the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def avoid_triton() -> None:
    """On a GPU, leaves matrix products to cuBLAS, unless the user's own flags say otherwise.

    XLA's Triton code fails, or aborts the process, on some products of a reshaped board.
    """
    flags, flag = os.environ.get("XLA_FLAGS", ""), "--xla_gpu_enable_triton_gemm"
    if importlib.util.find_spec("jax_plugins") and flag not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {flag}=false".strip()


def in_32_bits(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Turns JAX's 64-bit mode off for the call, and for the calling thread alone.

    Stored arrays and random draws are 32-bit, so the mode must not reach a result.
    """

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        import jax

        with jax.enable_x64(False):
            return function(*arguments, **keywords)

    return call


def memory_limit() -> int:
    """Gives the machine's bytes, or fewer in a container or under `ulimit -v`.

    Free memory is not consulted, since that would make a study's results depend on other programs.
    """
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(resource.RLIMIT_AS)[0]]
    texts = [path.read_text().strip() for path in map(Path, _CGROUP_LIMITS) if path.is_file()]
    limits += [int(text) for text in texts if text.isdigit()]
    return min(limit for limit in limits if limit > 0)


def shortfall(needed: float) -> str | None:
    """The end of a sentence, if that many bytes are more than there are."""
    if needed <= (limit := memory_limit()):
        return None
    return f"about {needed / 2**30:,.1f} GiB, and this process may use {limit / 2**30:,.1f}"
