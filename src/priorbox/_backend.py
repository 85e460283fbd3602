"""Picks the kernels: the widest compiled variant that this CPU runs, or else the NumPy fallback."""

import os
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ._variants import VARIANTS


def load(variant: str) -> ModuleType:
    """One variant's kernels, or an ImportError that says why they cannot run here."""
    if variant == "python":
        return import_module("._fallback", __package__)
    if variant not in VARIANTS:
        raise ImportError(f"PRIORBOX_BACKEND must be one of {', '.join(VARIANTS)}, python, got {variant!r}")
    # Merely importing a module that is too wide for the CPU kills the process.
    if VARIANTS[variant].level and load("baseline").cpu_level() < VARIANTS[variant].level:
        raise ImportError(f"this CPU cannot run the {variant} kernels")
    return import_module(f".{VARIANTS[variant].module}", __package__)


def _choose() -> tuple[str, ModuleType, str]:
    if forced := os.environ.get("PRIORBOX_BACKEND", "").lower():
        return forced, load(forced), "set by PRIORBOX_BACKEND"
    for variant in VARIANTS:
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
    """The folder that holds the C, C++ and Cython headers."""
    return os.path.join(os.path.dirname(__file__), "include")


def get_cmake_dir() -> str:
    """The folder for CMake's `find_package(priorbox CONFIG)`.

    Raises:
        FileNotFoundError: this install has no C library.
    """
    folder = os.path.join(os.path.dirname(__file__), "lib", "cmake", "priorbox")
    if not os.path.isdir(folder):
        raise FileNotFoundError(
            "this install of priorbox has no C library, which could not be built; `pip install -v` says why"
        )
    return folder


def backend() -> str:
    """The kernels in use: "avx512", "avx2" or "baseline" if compiled, and "python" for the NumPy fallback."""
    return name


def backend_reason() -> str:
    """Why those kernels are in use: above all, why the compiled ones did not load."""
    return reason
