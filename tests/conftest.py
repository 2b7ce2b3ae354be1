import gc
import importlib.metadata
import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ |= {"DVC_NO_ANALYTICS": "1", "MLFLOW_DISABLE_TELEMETRY": "true", "JAX_PLATFORMS": "cpu"}
os.environ["JAX_TRACEBACK_IN_LOCATIONS_LIMIT"] = "0"
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
# As in the `rnad` command: idle BLAS threads spin, on the core that the other worker needs.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Tests compile far more than they run, and these flags compile about four times as quickly.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
)
if importlib.metadata.version("jaxlib").startswith("0.10."):
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
for inherited in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "DVC_ROOT", "DVC_EXP_NAME"):
    os.environ.pop(inherited, None)

# As in the `rnad` command: tracing makes many objects, and little garbage.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish():
    """Or else pytest's last collections take so long that xdist interrupts its workers."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def shared_compilation_cache(tmp_path_factory):
    """Many tests, and the stages that they start, compile the same programs."""
    import jax

    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    cache = os.environ.get("JAX_COMPILATION_CACHE_DIR") or str(shared / "compiled")
    # It has no size limit, since with one JAX reads the whole folder to add each program.
    jax.config.update("jax_compilation_cache_dir", cache)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"


def drop_programs_if_many():
    """Each compiled program maps memory, and XLA crashes at Linux's usual limit of 65,530 maps."""
    import jax

    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_text().count("\n") > 30_000:
        jax.clear_caches()


@pytest.fixture(scope="module", autouse=True)
def few_programs_before_a_module():
    drop_programs_if_many()


@pytest.fixture(autouse=True)
def few_programs_before_a_slow_test(request):
    if request.node.get_closest_marker("slow"):
        drop_programs_if_many()


@pytest.fixture(scope="session")
def expected():
    """One group of the reference's numbers, by name."""
    import numpy as np

    with np.load(Path(__file__).parent / "reference" / "expected.npz") as stored:
        arrays = dict(stored)
    return lambda group: {
        name.removeprefix(f"{group}/"): array
        for name, array in arrays.items()
        if name.startswith(f"{group}/")
    }
