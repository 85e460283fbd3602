"""Image files, turned upright as their camera asks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .files import FilePath, needs_extra

if TYPE_CHECKING:
    from PIL.Image import Image

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif", ".ppm", ".pgm")
_ORIENTATION, _QUARTER_TURNS = 0x0112, (5, 6, 7, 8)  # In Exif.


@contextmanager
def _opened(path: FilePath) -> Iterator["Image"]:
    with needs_extra("images", "reading an image"):
        from PIL import Image, UnidentifiedImageError
    with open(path, "rb") as file:
        try:
            yield Image.open(file)
        except UnidentifiedImageError:
            raise ValueError(f"{path}: this is not an image in a known format") from None
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"{path}: {error}") from None


def photo_size(path: FilePath) -> tuple[int, int]:
    """(height, width), from the file's header."""
    with _opened(path) as photo:
        has_exif = photo.format != "PNG" or "exif" in photo.info  # Asking a PNG would decode all of it.
        turned = has_exif and photo.getexif().get(_ORIENTATION) in _QUARTER_TURNS
        return (photo.width, photo.height) if turned else (photo.height, photo.width)


def read_photo(path: FilePath) -> NDArray[Any]:
    with _opened(path) as photo:
        from PIL.ImageOps import exif_transpose

        return np.asarray(exif_transpose(photo).convert("RGB"))
