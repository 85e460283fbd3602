"""The kernels in NumPy, for installs without a compiler. They specify what the compiled ones do."""

from .encode import encode
from .generate import Grid
from .plan import Plan

__all__ = ["Grid", "Plan", "encode"]
