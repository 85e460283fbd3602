"""Which photos `detect` reads, and where their drawings go. Both are checked before the work starts."""

import re
from contextlib import suppress
from pathlib import Path

from .outputs import refuse_to_overwrite

MARK = "Drawn by priorbox detect"  # In a drawing's Exif data, so that a later run can tell it from a photo.
_DESCRIPTION = 0x010E
_WRITTEN = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".avif", ".tif", ".tiff", ".gif", ".ppm", ".pgm")
# Those that Pillow cannot read are still tried, so that each is named as skipped.
_OTHER_PHOTOS = (
    ".jpe",
    ".heic",
    ".heif",
    ".jp2",
    ".jxl",
    ".pbm",
    ".pnm",
    ".tga",
    ".dng",
    ".cr2",
    ".cr3",
    ".nef",
    ".arw",
)


def list_photos(given: list[str]) -> list[Path]:
    found = []
    for path in map(Path, given):
        inside = (
            [p for p in sorted(path.iterdir()) if p.suffix.lower() in _WRITTEN + _OTHER_PHOTOS]
            if path.is_dir()
            else [path]
        )
        if not inside:
            raise ValueError(f"{path}: the folder has no photos")
        found += inside
    return found


def _is_a_drawing(path: Path) -> bool:
    from PIL import Image

    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError), Image.open(path) as picture:
        return picture.getexif().get(_DESCRIPTION) == MARK
    return False


def plan_drawings(output: str, photos: list[Path], is_one_file: bool, overwrite: bool) -> list[Path]:
    """`output` is a file for one photo's drawing, or a folder. This makes the folder."""
    target = Path(output)
    names_a_file = re.fullmatch(r"\.[a-z]{2,4}", target.suffix.lower()) and not (target.is_dir() or output[-1] in "/\\")
    if names_a_file and target.suffix.lower() not in _WRITTEN:
        raise ValueError(
            f"{output}: -o takes a folder, or a picture whose name ends in one of {', '.join(_WRITTEN)}; "
            "to keep what is printed, redirect it with >"
        )
    if names_a_file and not (is_one_file and target.parent.is_dir()):
        raise ValueError(f"{output}: -o takes a file in an existing folder for one photo, and a folder for several")
    names = [photo.name if photo.suffix.lower() in _WRITTEN else f"{photo.name}.jpg" for photo in photos]
    drawings = [target] if names_a_file else [target / name for name in names]
    if len(set(drawings)) < len(drawings):
        raise ValueError("some photos have the same name, so their drawings would overwrite each other")
    for photo, drawing in zip(photos, drawings, strict=True):
        refuse_to_overwrite(str(drawing), [str(photo)])
        if not (names_a_file or overwrite) and drawing.exists() and not _is_a_drawing(drawing):
            raise ValueError(f"{drawing} exists, and is not marked as a drawing; use another folder, or --overwrite")
    drawings[0].parent.mkdir(parents=True, exist_ok=True)
    return drawings
