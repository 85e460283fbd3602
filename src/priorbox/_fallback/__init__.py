"""The kernels in NumPy, for installs without a compiler. They specify what the compiled ones do."""

from .cover import cover
from .decode import decode, widen
from .detect import detect
from .encode import encode
from .generate import Grid
from .nms import nms
from .plan import Plan

__all__ = ["Grid", "Plan", "cover", "decode", "detect", "encode", "nms", "widen"]
