"""How much memory this process may use."""

import os
import resource
from pathlib import Path

_CGROUP_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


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
