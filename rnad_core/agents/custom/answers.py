"""Calls a user's code, and turns its answer into a policy or into one line that says why not."""

import contextlib
import reprlib
import traceback
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path

import numpy as np
from jaxtyping import Float

from rnad_core.errors import AgentError, RnadError

_TOLERANCE = 1e-3
"""How far from one the probabilities may sum, as rounded ones such as three times 0.3333 do."""


@contextlib.contextmanager
def running(name: str, remedy: str = "correct the agent") -> Iterator[None]:
    """Reports any exception in the agent `name` as an `AgentError`, with the user's own line."""
    try:
        yield
    except RnadError as error:
        raise AgentError(f"{name}: {_one_line(error)}") from error
    except Exception as error:
        places = [
            f" at line {line} of {Path(frame.f_code.co_filename).name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").startswith(("_rnad_module_", "__main__"))
        ]
        raise AgentError(
            f"{name} raises {type(error).__name__}{places[-1] if places else ''} "
            f"({_one_line(error)[:200]}); {remedy}"
        ) from error


def to_policy(answer: object, legal: Sequence[int], actions: int) -> Float[np.ndarray, " A"]:
    """Reads an action, or a mapping from actions to their probabilities."""
    shares = {answer: 1.0} if isinstance(answer, Integral) else answer
    if not isinstance(shares, Mapping) or not all(
        isinstance(action, Integral) and isinstance(share, Real) for action, share in shares.items()
    ):
        raise RnadError(
            f"it answers {reprlib.repr(answer)}; return an action's number, or a dict from "
            "actions' numbers to probabilities"
        )
    policy, allowed = np.zeros(actions), set(legal)
    for action, share in shares.items():
        if action in allowed:
            policy[int(action)] = share
        elif share:
            raise RnadError(
                f"it plays the illegal action {action}; choose from {reprlib.repr(list(legal))}"
            )
    if not (policy.min() >= 0 and abs(policy.sum() - 1) <= _TOLERANCE):
        raise RnadError(
            f"it answers {reprlib.repr(answer)}; return probabilities of 0 or more that sum to 1"
        )
    return policy / policy.sum()


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
