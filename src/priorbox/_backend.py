"""Picks the kernels: the widest compiled variant that this CPU runs, or else the NumPy fallback."""

import os
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

_MODULES = {"avx2": "._core_avx2", "baseline": "._core", "python": "._fallback"}


def load(variant: str) -> ModuleType:
    """One variant's kernels, or an ImportError that says why they cannot run here."""
    if variant not in _MODULES:
        raise ImportError(f"PRIORBOX_BACKEND must be one of {', '.join(_MODULES)}, got {variant!r}")
    # Merely importing the AVX2 module kills the process on a CPU without it.
    if variant == "avx2" and not load("baseline").has_avx2():
        raise ImportError("this CPU cannot run the avx2 kernels")
    return import_module(_MODULES[variant], __package__)


def _choose() -> tuple[str, ModuleType, str]:
    if forced := os.environ.get("PRIORBOX_BACKEND", "").lower():
        return forced, load(forced), "set by PRIORBOX_BACKEND"
    for variant in ("avx2", "baseline"):
        try:
            return variant, load(variant), "compiled"
        except ImportError as error:
            failure = error
    return "python", load("python"), f"the compiled kernels did not load: {failure}"


name, _module, reason = _choose()
if TYPE_CHECKING:
    from . import _fallback

    kernels = _fallback
else:
    kernels = _module


def get_include() -> str:
    """The folder that holds priorbox.h, priorbox.hpp and priorbox_capi.pxd."""
    return os.path.join(os.path.dirname(__file__), "include")


def backend() -> str:
    """The kernels in use: "avx2" or "baseline" if compiled, and "python" for the NumPy fallback."""
    return name
