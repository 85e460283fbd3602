"""YOLO's text files: a class, then a box's centre and size in fractions of an image whose size they do not give."""

from functools import cache
from pathlib import Path

from ..._api import checks
from ..files import MAX_CONFIG_BYTES, read_text
from ..photos import PHOTO_SUFFIXES, photo_size
from .data import Annotations, from_rows
from .fields import coordinate

_NAME_LISTS = ("classes.txt", "labels.txt")
_OTHER_TEXTS = ("readme", "license", "train", "val", "valid", "test")


def _lines(path: Path) -> list[str]:
    with checks.within(path):
        return read_text(path, MAX_CONFIG_BYTES).splitlines()


def holds_labels(path: Path) -> bool:
    """Data sets keep notes and lists of images beside their labels, but a photo too can be named test.jpg."""
    if path.name.lower().split(".")[0] in _OTHER_TEXTS:
        return "".join(" ".join(_lines(path)).split()[:1]).isdigit()
    return path.name.lower() not in _NAME_LISTS


def _object(words: list[str], height: int, width: int) -> tuple[int, tuple[float, ...]]:
    if len(words) != 5:
        raise ValueError(f"expected class, cx, cy, w and h with spaces between, got {checks.shown(' '.join(words))}")
    label, cx, cy, w, h = map(coordinate, ("the class", "cx", "cy", "w", "h"), words)
    if max(cx, cy, w, h) > 2:
        raise ValueError(f"{(cx, cy, w, h)} must be fractions of the image, not pixels")
    box = (cx - w / 2) * width, (cy - h / 2) * height, (cx + w / 2) * width, (cy + h / 2) * height
    return checks.integer("the class", int(label) if label.is_integer() else label, 0), box


def _photo_sizes(paths: list[Path], root: Path, images: Path | None) -> list[tuple[int, int]]:
    @cache
    def photos_for(folder: Path) -> dict[str, Path]:
        if images is not None:
            places = [images, images / folder.relative_to(root)]
        else:  # Beside the labels, or where the last `labels` of the path reads `images`.
            before, found, after = f"{folder.absolute().as_posix()}/".rpartition("/labels/")
            places = [Path(before + "/images/" + after)] * bool(found) + [folder]
        listed = (path for place in places if place.is_dir() for path in sorted(place.iterdir()))
        return {path.stem: path for path in listed if path.suffix.lower() in PHOTO_SUFFIXES}

    for path in paths:
        if path.stem not in photos_for(path.parent):
            raise ValueError(
                f"{path}: YOLO labels carry no image sizes, and no image with this name was found; give the folder as "
                "images= (--images), or one (height, width) for all as image_size= (--image-size)"
            )
    return [photo_size(photos_for(path.parent)[path.stem]) for path in paths]


def _class_names(root: Path) -> dict[int, str]:
    for folder in root, root.absolute().parent:
        for path in [*(folder / name for name in _NAME_LISTS), *sorted(folder.glob("*.names"))]:
            if path.is_file():
                return dict(enumerate(line.strip() for line in _lines(path) if line.strip()))
    return {}


def read(paths: list[Path], root: Path, image_size: tuple[int, int] | None, images: Path | None) -> Annotations:
    sizes = [image_size] * len(paths) if image_size else _photo_sizes(paths, root, images)
    owners, labels, corners = [], [], list[float]()
    for owner, path in enumerate(paths):
        for number, line in enumerate(_lines(path), 1):
            if words := line.partition("#")[0].split():
                try:
                    label, box = _object(words, *sizes[owner])
                except ValueError as error:
                    raise ValueError(f"{path}: line {number}: {error}") from None
                owners.append(owner)
                labels.append(label)
                corners += box
    data = from_rows(owners, corners, sizes, labels, _class_names(root))
    data.sizes_from = f"the option, {image_size[0]} x {image_size[1]} for all" if image_size else "the images"
    return data
