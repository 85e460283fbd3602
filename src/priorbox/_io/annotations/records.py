"""What the readers collect. A bad record costs that record alone, and is named."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ... import _checks as checks
from .data import Annotations, from_rows
from .fields import side
from .sizes import PhotoSizes


class Records:
    """Flat lists, which take far less time than one for each image."""

    def __init__(self, photos: PhotoSizes) -> None:
        self.photos = photos
        self.files: list[str] = []  # That hold labels, or should.
        self.other_inputs: list[str] = []
        self.passed_over: list[str] = []  # Why other files were not read.
        self.bad_images: list[str] = []
        self.bad_boxes: list[str] = []
        self.sizes: list[tuple[int, int]] = []
        self.owners: list[int] = []
        self.corners: list[float] = []
        self.labels: list[Any] = []  # Numbers, or else names.
        self.crowds: list[int] = []  # Indices of boxes.
        self.class_names: dict[int, str] = {}

    def add_image(self, file: str, height: Any = None, width: Any = None, photo_name: Any = None) -> int:
        size = side("the height", height), side("the width", width)
        self.sizes.append(size if all(size) else self.photos.size(file, str(photo_name or "") or None))
        return len(self.sizes) - 1

    def add_box(self, image: int, corners: Sequence[float], label: int | str) -> None:
        self.owners.append(image)
        self.corners += corners
        self.labels.append(label)

    def finished(self, path: Path) -> Annotations:
        for kind, bad, good in ("images", self.bad_images, self.sizes), ("boxes", self.bad_boxes, self.owners):
            if len(bad) > len(good):
                raise ValueError(f"{bad[0]} ({len(bad)} of {len(bad) + len(good)} {kind} cannot be read)")
        if str in map(type, self.labels):
            names = [str(self.class_names.get(label, label)) for label in self.labels]
            self.class_names = dict(enumerate(sorted(set(names))))
            numbers = {name: label for label, name in self.class_names.items()}
            self.labels = [numbers[name] for name in names]
        crowds = np.zeros(len(self.owners), bool)
        crowds[self.crowds] = True
        with checks.within(path):
            data = from_rows(self.owners, self.corners, self.sizes, self.labels, self.class_names, crowds)
        data.skipped = (*self.bad_images, *self.bad_boxes)
        data.files = (*self.files, *self.other_inputs, *self.photos.opened)
        if size := self.photos.image_size:
            data.sizes_from = f"the option, {size[0]} x {size[1]} for all"
        elif self.photos.asked:
            data.sizes_from = "the images" if self.photos.asked >= len(self.sizes) else "the annotations and the images"
        return data
