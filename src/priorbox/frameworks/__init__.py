"""One builder per framework, with that framework's own parameter names and defaults.

Each takes `image_size` first, as (height, width) or one int, and `feature_maps` as (rows, columns) per
layer. Without `feature_maps`, grids are ceil(image / stride), which `resize` can then follow.
"""

from .faces import faceboxes, retinaface, ultralight

__all__ = ["faceboxes", "retinaface", "ultralight"]
