"""Image files, turned upright as their camera asks."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .._checks import needs_extra
from .files import FilePath, replacing, suffix_among

if TYPE_CHECKING:
    from PIL.Image import Image

Source = FilePath | bytes | BinaryIO
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".avif", ".tif", ".tiff", ".gif", ".ppm", ".pgm")
MAX_PIXELS = 175_000_000  # Just under what Pillow agrees to open.
_TOO_LARGE = f"the photo has more than the limit of {MAX_PIXELS:,} pixels"
_ORIENTATION, _DESCRIPTION, _QUARTER_TURNS = 0x0112, 0x010E, (5, 6, 7, 8)  # In Exif.
_TURNED_BY = {"exif", "xmp"}
_STORED_SIZE = 256, 257
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1")


@contextmanager
def _opened(source: Source) -> Iterator["Image"]:
    with needs_extra("images", "reading an image"):
        from PIL import Image, UnidentifiedImageError
    with ExitStack() as stack:
        if isinstance(source, (str, os.PathLike)):
            name, file = f"{source}: ", stack.enter_context(open(source, "rb"))
        else:
            name, file = "", io.BufferedReader(io.BytesIO(source.read() if hasattr(source, "read") else source))
        if is_heic := file.peek(12)[4:12] in _HEIC_BRANDS:
            with suppress(ImportError):
                import_module("pillow_heif").register_heif_opener()
        stack.enter_context(warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning))
        try:
            yield Image.open(file)
        except UnidentifiedImageError:
            problem = "HEIC needs `pip install pillow-heif`" if is_heic else "this is not an image in a known format"
            raise ValueError(name + problem) from None
        except Image.DecompressionBombError:
            raise ValueError(name + _TOO_LARGE) from None
        except (OSError, SyntaxError, ValueError) as error:
            raise ValueError(f"{name}{error}") from None


def photo_size(path: FilePath) -> tuple[int, int]:
    """(height, width), from the file's header."""
    with _opened(path) as photo:
        has_exif = photo.format == "TIFF" or not _TURNED_BY.isdisjoint(photo.info)  # Asking is slow, and decodes a PNG.
        turned = has_exif and photo.getexif().get(_ORIENTATION) in _QUARTER_TURNS
        width, height = photo.size
        if photo.format == "TIFF":  # Some versions of Pillow have turned its size already.
            width, height = (photo.getexif()[tag] for tag in _STORED_SIZE)
        return (width, height) if turned else (height, width)


def _deep_grey(photo: "Image", kind: str | None) -> NDArray[Any]:
    """Pillow would cut such values off at 255, and not scale them."""
    values = np.asarray(photo)
    if photo.mode == "F" and values.min() >= 0 and values.max() <= 1:
        return np.asarray(np.rint(values * 255), np.uint8)
    if photo.mode == "F" or (photo.mode == "I" and kind not in ("PNG", "PPM")):  # Those two have 16 bits at most.
        raise ValueError(
            f"its {values.dtype} values run from {values.min():g} to {values.max():g}, and it does not say which is "
            "white; scale them to uint8 yourself"
        )
    return np.asarray(values >> 8, np.uint8)


def read_photo(path: Source) -> NDArray[Any]:
    """An image as an (H, W, 3) uint8 array, upright and as a viewer shows it. It needs the `images` extra.

    Whatever is transparent becomes white.

    Args:
        path: the file's path, its bytes, or an open binary file. It may have up to 175 million pixels.

    Raises:
        ValueError: the file is not an image, or is damaged or too large.
        OSError: it cannot be read.
    """
    with _opened(path) as photo:
        from PIL import Image, ImageOps

        if photo.width * photo.height > MAX_PIXELS:
            raise ValueError(_TOO_LARGE)
        ImageOps.exif_transpose(photo, in_place=True)
        if photo.mode.startswith(("I", "F")):
            return np.repeat(_deep_grey(photo, photo.format)[..., None], 3, axis=2)
        if photo.has_transparency_data:
            photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
        return np.asarray(photo if photo.mode == "RGB" else photo.convert("RGB"))


def save_photo(photo: NDArray[Any], path: FilePath, *, description: str | None = None) -> None:
    """Writes an (H, W, 3) uint8 array in the format that the name ends in. It appears only once it is complete.

    Args:
        description: text for its Exif data, in the formats that have any.
    """
    with needs_extra("images", "writing an image"):
        from PIL import Image
    suffix, encoded, exif = suffix_among(path, PHOTO_SUFFIXES), io.BytesIO(), Image.Exif()
    if suffix not in Image.registered_extensions():
        raise ValueError(f"{path}: this version of Pillow cannot write {suffix} files")
    if description:
        exif[_DESCRIPTION] = description
    # Given a real file, Pillow writes past Python's buffer, and does not notice if a write falls short.
    Image.fromarray(photo).save(encoded, Image.registered_extensions()[suffix], **({"exif": exif} if exif else {}))
    with replacing(path) as file:
        file.write(encoded.getbuffer())
