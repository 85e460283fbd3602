"""Image files, turned upright as their camera asks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._checks import needs_extra
from .files import FilePath, replacing, suffix_among

if TYPE_CHECKING:
    from PIL.Image import Image

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif", ".ppm", ".pgm")
_ORIENTATION, _QUARTER_TURNS = 0x0112, (5, 6, 7, 8)  # In Exif.
_TURNED_BY = {"exif", "xmp"}
_STORED_SIZE = 256, 257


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
        has_exif = photo.format == "TIFF" or not _TURNED_BY.isdisjoint(photo.info)  # Asking is slow, and decodes a PNG.
        turned = has_exif and photo.getexif().get(_ORIENTATION) in _QUARTER_TURNS
        width, height = photo.size
        if photo.format == "TIFF":  # Some versions of Pillow have turned its size already.
            width, height = (photo.getexif()[tag] for tag in _STORED_SIZE)
        return (width, height) if turned else (height, width)


def read_photo(path: FilePath) -> NDArray[Any]:
    """An image file as an (H, W, 3) uint8 array, upright and as a viewer shows it. It needs the `images` extra.

    Raises:
        ValueError: the file is not an image, or is damaged.
        OSError: it cannot be read.
    """
    with _opened(path) as photo:
        from PIL.ImageOps import exif_transpose

        upright = exif_transpose(photo)
        if upright.mode.startswith("I"):  # Pillow would cut 16-bit grey off at 255, and not scale it.
            return np.repeat((np.asarray(upright).clip(0, 65535) >> 8).astype(np.uint8)[..., None], 3, axis=2)
        return np.asarray(upright.convert("RGB"))


def save_photo(photo: NDArray[Any], path: FilePath) -> None:
    """Writes an (H, W, 3) uint8 array in the format that the name ends in. It appears only once it is complete."""
    with needs_extra("images", "writing an image"):
        from PIL import Image
    kind = Image.registered_extensions()[suffix_among(path, PHOTO_SUFFIXES)]
    with replacing(path) as file:
        Image.fromarray(photo).save(file, kind)
