"""Compiles training and matches for an H100 on a machine that has none, and counts what is in them.

`make gpu-compile` runs this with JAX's CUDA build. Nothing is autotuned, so a real card may choose
other kernels. Each case has a process of its own, since a compiler that fails may abort.
"""

import argparse
import dataclasses
import json
import os
import re
import subprocess
import sys
import time
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
from jax.experimental import topologies

from benchmarks.gpu_cases import cases, program, without_host_calls
from pipeline.study.loading import load_study
from pipeline.study.scaffold import presets
from rnad_core.catalog.games import build_game
from rnad_core.training.loop import Trainer

H100 = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1_024,
    "threads_per_core_limit": 2_048,
    "registers_per_block_limit": 65_536,
    "registers_per_core_limit": 65_536,
    "shared_memory_per_block": 48 << 10,
    "shared_memory_per_block_optin": 227 << 10,
    "shared_memory_per_core": 228 << 10,
    "l2_cache_size": 50 << 20,
    "device_memory_size": 84_929_347_584,
    "memory_bandwidth": 3_352_320_000_000,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 65_535,
    "block_dim_limit_z": 65_535,
    "cuda_compute_capability": "{major: 9}",
}
COLUMNS = ("kernels", "branches", "open loops", "scatters", "MiB", "seconds")


def target() -> Any:
    card = " ".join(f"{key}: {value}" for key, value in H100.items())
    libraries = "dnn_version_info {major: 9 minor: 12} runtime_version {major: 13}"
    text = f'platform_name: "CUDA" gpu_device_info {{{card}}} {libraries}'
    found = topologies.get_topology_desc("h100", "cuda", target_config=text, topology="1x1x1")
    return jax.sharding.SingleDeviceSharding(found.devices[0])


def preset_program(name: str) -> tuple[Any, tuple[Any, ...]]:
    """Of the preset's first run, at its full size."""
    study = load_study(presets()[name])
    run = next(iter(study.runs.values()))
    settings = dataclasses.replace(run.settings, device="auto", plan="dense", workers=0)
    return Trainer(build_game(study.games[run.game].settings), settings).program()


@without_host_calls()
def counts(case: str, keys: dict[str, Any]) -> list[int]:
    """An open loop is one whose length is not known when it is compiled."""
    function, arguments = preset_program(case) if case in presets() else program(case, **keys)
    there, began = target(), time.process_time()

    def placed(x: Any) -> Any:
        is_array = hasattr(x, "dtype")
        return jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=there) if is_array else x

    compiled = function.lower(*jax.tree.map(placed, arguments)).compile()
    text, memory = compiled.as_text(), compiled.memory_analysis()

    def count(operations: str) -> int:
        return len(re.findall(rf" ({operations})\(", text))

    held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    return [
        count("fusion|custom-call|sort"),
        count("conditional"),
        count("while") - text.count("known_trip_count"),
        count("scatter"),
        (held + memory.temp_size_in_bytes) >> 20,
        round(time.process_time() - began),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="Words, of which a case must have one.")
    parser.add_argument("--keys", default="{}", help="A run's keys for training, in JSON.")
    parser.add_argument("--case", help="This case alone, even if it is not listed.")
    given = parser.parse_args()
    if given.case:
        print(*(f"{x:11,}" for x in counts(given.case, json.loads(given.keys))), sep="")
        return
    print(f"{'':42}", *(f"{name:>11}" for name in COLUMNS), sep="")
    failures = 0
    listed = [*cases(), *(name for name in presets() if name.endswith("-gpu"))]
    for case in (x for x in listed if not given.only or any(word in x for word in given.only)):
        command = [sys.executable, "-m", __spec__.name, "--case", case, "--keys", given.keys]
        done = subprocess.run(command, capture_output=True, text=True)
        failures += done.returncode != 0
        failure = f" FAILED; --case {case} shows why"
        print(f"{case:42}{failure if done.returncode else done.stdout.rstrip()}", flush=True)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
