"""Names that MLflow takes. It refuses a whole batch for one name with `=`, `+` or `../` in it."""

import json
import re
from collections.abc import Mapping
from typing import Any

_LONGEST = 250
_PLAIN = re.compile(r"[\w -]{1,64}")


def as_params(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Under dotted keys. A group whose keys are free text, as a pool's can be, stays one value."""
    params = {}
    for key, value in settings.items():
        if not isinstance(value, Mapping):
            params[f"{prefix}{key}"] = str(value)
        elif all(_PLAIN.fullmatch(str(inner)) for inner in value):
            params |= as_params(value, f"{prefix}{key}.")
        else:
            params[f"{prefix}{key}"] = json.dumps(value, ensure_ascii=False)
    return params


def metric_name(name: str) -> str:
    """A user's learner names its own metrics. What MLflow would refuse becomes an underscore."""
    parts = re.sub(r"[^\w./ :-]", "_", name[:_LONGEST]).split("/")
    return "/".join(re.sub(r"^\.+|^$", "_", part) for part in parts)
