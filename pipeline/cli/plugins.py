"""One line, with JAX's reason and the remedy, for a GPU plugin that does not start.

JAX tells of it in two ways. It raises an error if the plugin cannot open the card. If the plugin
cannot load, it logs a traceback and goes on with the CPU.
"""

import logging
import re

from rnad_core.errors import warn
from rnad_core.runtime import GPU_REMEDY

_REMEDY = f"update the driver, {GPU_REMEDY}, or set JAX_PLATFORMS=cpu"


def explain(error: RuntimeError) -> str | None:
    """None, unless this is the error of a plugin."""
    found = re.match(
        r"Unable to initialize backend '(\w+)': (.*) \(.*JAX_PLATFORMS", str(error), re.S
    )
    return found and f"JAX cannot start {found[1]} ({' '.join(found[2].split())}); {_REMEDY}"


def shorten_log() -> None:
    logging.getLogger("jax._src.xla_bridge").filters[:] = [_Shortening()]


class _Shortening(logging.Filter):
    has_warned = False

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and "plugin configuration error" in record.getMessage():
            reason = " ".join(str(record.exc_info[1]).split())
            warn(f"JAX cannot load its GPU plugin ({reason}), so it has only the CPU", _REMEDY)
            self.has_warned = True
            return False
        # JAX goes on to say that no plugin is installed.
        return not (self.has_warned and "jaxlib is not installed" in record.getMessage())
