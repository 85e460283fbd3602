"""The bound detector, which every way of decoding and detecting goes through."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .. import _backend
from .._arrays import FLOAT32, to_host
from .._layout import ONE_IMAGE, Shape
from .._model.options import Detecting
from .._model.photo import photo_rows
from .._model.priors import PriorBox, names_by_label, plan_of
from .._structs import ColumnSet, Export
from .._table import ACTIVATIONS, DOUBTS, MAX_ITEMS, PARTS, SUPPRESSIONS, Doubles, Floats, Picked, Refused
from . import device
from .detections import Detections
from .masks import Masks
from .quantized import array_of, with_array
from .refusals import explain

_ROWS_FOR_A_DETECTION = 8  # What a cap lets be copied from a device at first. If they do not do, more follow.


class Detector:
    """A description, an export, options and the shapes of the outputs, checked and resolved. A call adds addresses.

    Making one raises `Misfit` if the shapes do not fit. `advise` can add to a complaint about the outputs' values.
    """

    def __init__(
        self,
        priors: PriorBox,
        export: Export,
        options: Detecting,
        shapes: Sequence[Shape],
        images: int,
        listed: bytes | None = None,
    ) -> None:
        self._plan, self._export = plan_of(priors, options.normalized), export
        self._reading = _backend.kernels.Reading(self._plan, export, shapes, images, listed=listed)
        self._image_size, self._coder, self._options = priors.image_size, priors.coder, options
        self._images, self.parts = self._reading.images, self._reading.parts
        self.settings, self._prototypes = options.settings, self._reading.prototypes
        self._names = priors.names if "labels" in self.parts else names_by_label(priors)
        self.advise: Callable[[str], str] = str

    def columns(self, part: str) -> int:
        return self.parts[part][0].columns if part in self.parts else 0

    def choose_columns(self, labels: int) -> None:
        """Completes the settings, for outputs with so many columns of scores or labels."""
        is_softmax = ACTIVATIONS[self.settings.activation] == "softmax"
        if is_softmax and (self.columns("scores") == 1 or self.columns("objectness")):
            raise ValueError(
                "activation='softmax' is not for one column, or for an objectness; such a head needs 'sigmoid'"
            )
        self.settings = self._options.settings_for(labels, self._coder.background)

    def decode(self, outputs: list[Any], on_device: bool) -> tuple[Floats, Floats | None]:
        """Every prior's box, and its points if the outputs have any."""
        return self._reading.decode(list(map(_on_host, outputs)) if on_device else outputs)

    def detect(self, outputs: list[Any], on_device: bool, source_size: Any, letterbox: Any) -> list[Detections]:
        photos = None
        if source_size is not None or letterbox is not False:
            if self._options.normalized and source_size is not None:
                raise ValueError("source_size asks for the photo's pixels, and normalized=True for fractions; give one")
            photos = photo_rows(self._image_size, source_size, letterbox, self._images)
        found = self._on_device(outputs, photos) if on_device else self._in_place(outputs, photos)
        if self._prototypes:
            self._add_masks(found, outputs[self._prototypes[0]], self._prototypes[1], photos)
        return found

    def _in_place(self, outputs: list[Any], photos: Doubles | None) -> list[Detections]:
        try:
            return [
                Detections(*each, None, self._names)
                for each in self._reading.detect(outputs, self.settings, photos, None)
            ]
        except Refused as refused:
            problem = explain(refused, self.parts, outputs, self._images)
        raise ValueError(self.advise(problem))

    def _on_device(self, outputs: list[Any], photos: Doubles | None) -> list[Detections]:
        """Finished detections are few, and are copied whole. So are outputs that seem wrong, to say exactly how."""
        read = {placement.array for placements in self.parts.values() for placement in placements}
        if self._images and "labels" not in self.parts and all(map(_is_away, map(outputs.__getitem__, read))):
            bounds = device.Bounds(self.parts, outputs, self._coder, self.settings)
            if bounds.is_plain and (found := self._from_best_rows(outputs, photos, bounds)):
                return found
        return self._in_place(
            [_on_host(o) if k in read else np.empty(0, FLOAT32) for k, o in enumerate(outputs)], photos
        )

    def _from_best_rows(self, outputs: list[Any], photos: Doubles | None, bounds: device.Bounds) -> list[Detections]:
        """With a cap, the best few rows will do if they fill it with scores that no other row could reach."""
        cap, found, export = self.settings.max_detections, dict[int, Detections](), self._for_picked_rows
        is_open = SUPPRESSIONS[self.settings.nms] == "weighted" or self._coder.objectness == "product_after"
        most = _ROWS_FOR_A_DETECTION * cap if cap and not is_open else None
        while best := {image: bounds.best(image, most) for image in range(self._images) if image not in found}:
            copies = device.copy_rows(self.parts, outputs, {image: rows for image, (rows, _) in best.items()})
            for image, arrays in copies.items():
                shapes = [array.shape for array in arrays]
                reading = _backend.kernels.Reading(self._plan, export, shapes, ONE_IMAGE, picked=True)
                (rows, rest), photo = best[image], None if photos is None else photos[image : image + 1]
                try:
                    (fields,) = reading.detect(arrays, self.settings, photo, Picked(rows, bounds.stray))
                except Refused:
                    return []
                if rest < 0 or (len(fields[1]) == cap and fields[1][-1] > rest):
                    found[image] = Detections(*fields, None, self._names)
            most = most and most * _ROWS_FOR_A_DETECTION
        return [found[image] for image in range(self._images)]

    @cached_property
    def _for_picked_rows(self) -> Export:
        export = Export.from_buffer_copy(self._export)
        export.tensor_count = export.column_set_count = len(self.parts)
        for number, part in enumerate(self.parts):
            export.column_sets[number], export.axes[number].value = ColumnSet(number, PARTS.index(part), 0), b"n k"
        export.levels, export.doubt = 0, DOUBTS.index("none")
        return export

    def _add_masks(self, found: list[Detections], output: Any, channels_last: bool, photos: Doubles | None) -> None:
        kernels, crop_cells, is_away = _backend.kernels, self.settings.crop_cells, _is_away(output)
        maps = array_of(output)
        maps = np.broadcast_to(FLOAT32.type(0), tuple(maps.shape)) if is_away else maps
        maps = maps if maps.ndim == 4 else maps[None]
        maps = maps.transpose(0, 3, 1, 2) if channels_last else maps
        frames = [(self._plan, None if photos is None else photos[k]) for k in range(self._images)]
        own = [image if is_away else with_array(output, image) for image in maps]
        placed = [kernels.mask_places(*frames[k], own[k], crop_cells, each.boxes) for k, each in enumerate(found)]
        if any(cells > MAX_ITEMS for _, cells in placed):
            raise ValueError(
                "one image's masks have more than the limit of 2^30 cells of the prototypes; set max_detections"
            )
        if is_away:
            shape = maps.transpose(0, 2, 3, 1).shape
            own = list(device.copy_cells(output, channels_last, shape, [p for p, _ in placed]).transpose(0, 3, 1, 2))
        for each, (plan, photo), prototypes, (places, cells) in zip(found, frames, own, placed, strict=True):
            assert each.extras is not None
            try:
                logits = kernels.mask_logits(
                    plan, photo, prototypes, crop_cells, each.boxes, each.extras, places, cells
                )
            except Refused as refused:
                row = each.indices[refused.index]
                raise ValueError(
                    f"the mask coefficients of row {row}, or the prototypes in its box, are not finite"
                ) from None
            each.masks = Masks(self._image_size if photo is None else (int(photo[0]), int(photo[1])), places, logits)


def _is_away(output: Any) -> bool:
    return type(array_of(output)) is not np.ndarray


def _on_host(output: Any) -> Any:
    array = to_host(array_of(output))
    return with_array(output, array) if array.dtype.kind in "iu" else array.astype(FLOAT32)
