"""Tries a game's parameters in a process of its own, before this one is risked on them.

With some parameters OpenSpiel's C++ crashes, or fills the memory, where it should raise an error.
The child runs this file as a script, so the file imports nothing from `rnad_core`.
"""

import contextlib
import functools
import json
import math
import random
import resource
import signal
import subprocess
import sys

LARGEST_TENSOR = 2**26
_MEMORY_BYTES, _CPU_SECONDS = 2**31, 10
_STEPS, _LISTED_NUMBERS = 300, 1_000_000
_OUT_OF_MEMORY = 75


@functools.lru_cache(maxsize=64)
def fatal_fault(parameters: str) -> str | None:
    """What loading and playing the game would do to the process, if anything.

    `parameters` is JSON, with the game's name under `name`. An ordinary exception is no fatal
    fault: the caller meets it again, and reports it.
    """
    child = subprocess.run(
        [sys.executable, "-P", __file__],
        input=parameters,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if child.returncode == 0:
        return None
    if child.returncode == -signal.SIGINT:
        raise KeyboardInterrupt
    if child.returncode == _OUT_OF_MEMORY:
        return f"it needs over {_MEMORY_BYTES // 2**30} GiB for one game"
    if child.returncode in (-signal.SIGXCPU, -signal.SIGKILL):
        return f"it needs over {_CPU_SECONDS} s to begin one game"
    return ": ".join(["it crashes", *child.stderr.strip().splitlines()[-1:]])


def _play(parameters: dict[str, object]) -> None:
    import pyspiel

    game = pyspiel.load_game(parameters.pop("name"), parameters)
    if game.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
        game = pyspiel.convert_to_turn_based(game)
    sizes = {
        tensor: math.prod(getattr(game, f"{tensor}_shape")())
        for tensor in ("information_state_tensor", "observation_tensor")
        if getattr(game.get_type(), f"provides_{tensor}")
    }
    if sizes and min(sizes.values()) > LARGEST_TENSOR:
        return
    tensors = [tensor for tensor, size in sizes.items() if size < _LISTED_NUMBERS]
    state, rng, listed = game.new_initial_state(), random.Random(0), 0
    for _ in range(_STEPS):
        if state.is_terminal() or listed > _LISTED_NUMBERS:
            return
        for tensor in tensors if state.is_player_node() else ():
            listed += len(getattr(state, tensor)(state.current_player()))
        actions = state.legal_actions()
        listed += len(actions)
        state.apply_action(rng.choice(actions))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: _CPU_SECONDS,
        resource.RLIMIT_DATA: _MEMORY_BYTES,
    }
    for kind, most in limits.items():
        # A limit that is already lower cannot be raised.
        with contextlib.suppress(ValueError):
            resource.setrlimit(kind, (most, most))
    try:
        _play(json.load(sys.stdin))
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)
    except Exception:
        sys.exit(0)
