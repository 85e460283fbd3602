"""The kernels in NumPy, for installs without a compiler. They specify what the compiled ones do."""

from .generate import Grid

__all__ = ["Grid"]
