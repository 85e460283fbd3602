"""The kernels in NumPy, for installs without a compiler. They state plainly what the compiled ones do."""

from .cover import cover
from .fill import fill_input
from .generate import Generator
from .masks import mask_crops, mask_logits, mask_places, mask_run_lengths
from .nms import nms, overlapping_pairs
from .photo import pixels_of, place_of
from .plan import Planned
from .reading import Reading
from .targets import Matching

__all__ = [
    "Generator",
    "Matching",
    "Planned",
    "Reading",
    "cover",
    "fill_input",
    "mask_crops",
    "mask_logits",
    "mask_places",
    "mask_run_lengths",
    "nms",
    "overlapping_pairs",
    "pixels_of",
    "place_of",
]
