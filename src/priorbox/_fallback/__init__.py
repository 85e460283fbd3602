"""The kernels in NumPy, for installs without a compiler. They state plainly what the compiled ones do."""

from .cover import cover
from .decode import decode
from .detect import detect
from .generate import Generator
from .nms import nms, nms_if_ready
from .photo import place_of
from .plan import Planned
from .reading import Reading
from .targets import encode, encode_sparse

__all__ = [
    "Generator",
    "Planned",
    "Reading",
    "cover",
    "decode",
    "detect",
    "encode",
    "encode_sparse",
    "nms",
    "nms_if_ready",
    "place_of",
]
