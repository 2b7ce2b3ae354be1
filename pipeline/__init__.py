from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.results.frames import load_study

__all__ = ["load_study"]


def __getattr__(name: str) -> Any:
    """It loads on first use, so that the command starts without pandas and JAX."""
    if name != "load_study":
        raise AttributeError(f"module 'pipeline' has no attribute '{name}'")
    from pipeline.results.frames import load_study

    return load_study
