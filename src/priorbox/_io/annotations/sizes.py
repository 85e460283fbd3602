"""The sizes of images whose labels do not give them."""

import os
from pathlib import Path

from ..files import FilePath
from ..photos import PHOTO_SUFFIXES, photo_size
from .folders import mirrored

_LABEL_FOLDERS = ("labels", "annotations", "labeltxt")


class PhotoSizes:
    def __init__(self, root: Path, images: FilePath | None, image_size: tuple[int, int] | None) -> None:
        self._root, self._images, self.image_size = root, None if images is None else Path(images), image_size
        self._photos: dict[tuple[str, str], dict[str, str]] = {}
        self.opened: list[str] = []
        self.asked = 0

    def _places(self, folder: Path) -> list[Path]:
        if self._images is not None:
            return [self._images, self._images / os.path.relpath(folder, self._root)]
        matching = (mirrored(folder, _LABEL_FOLDERS, name) for name in ("JPEGImages", "Images", "images"))
        return [folder / "images", *filter(None, matching), folder]

    def find(self, label_file: str, photo_name: str | None = None) -> str | None:
        """The photo with this name, or else with the label file's, whatever its suffix."""
        folder, name = os.path.split(label_file)
        inner, _, name = (photo_name or name).replace("\\", "/").rpartition("/")
        if (folder, inner) not in self._photos:
            places = [place / below for below in ("", inner) for place in self._places(Path(folder))]
            listed = (entry.path for place in places if place.is_dir() for entry in os.scandir(place))
            photos = (path for path in listed if path.lower().endswith(PHOTO_SUFFIXES))
            self._photos[folder, inner] = {os.path.basename(path).rpartition(".")[0]: path for path in photos}
        photos_here = self._photos[folder, inner]
        return photos_here.get(name.rpartition(".")[0]) or photos_here.get(name)

    def size(self, label_file: str, photo_name: str | None = None) -> tuple[int, int]:
        self.asked += 1
        if self.image_size:
            return self.image_size
        photo = self.find(label_file, photo_name) or (photo_name and self.find(label_file))
        if not photo:
            raise ValueError(
                "the labels carry no image size, and no image with this name was found; give the folder as images= "
                "(--images), or one (height, width) for all as image_size= (--image-size)"
            )
        self.opened.append(photo)
        return photo_size(photo)
