"""A head that is bound to the shapes of its outputs. Every way of decoding and detecting goes through one."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _backend
from .._arrays import FLOAT32
from .._model.options import DetectRequest
from .._model.photo import photo_rows
from .._model.priors import PriorBox, names_by_label, plan_of
from .._structs import Export
from .._table import ACTIVATIONS, Doubles, Evidence, Floats, Refused
from . import device
from .detections import Detections
from .masks import masks_of
from .refusals import explain

if TYPE_CHECKING:
    from .._fallback import Reading


class BoundHead:
    """A description, an export, options and a reading of the outputs' shapes. A call only adds the arrays' addresses.

    Its methods raise `BadValues` if the kernels refuse what the outputs hold.
    """

    def __init__(self, priors: PriorBox, export: Export, request: DetectRequest, reading: "Reading") -> None:
        self._reading, self._export, self._plan = reading, export, plan_of(priors, request.normalized)
        self._image_size, self._coder, self._in_fractions = priors.image_size, priors.coder, request.normalized
        self._images, self._prototypes, self.parts = reading.images, reading.prototypes, reading.parts
        self._names = priors.names if "labels" in self.parts else names_by_label(priors)
        columns = self.columns("scores")
        if ACTIVATIONS[request.settings.activation] == "softmax" and (columns == 1 or self.columns("objectness")):
            raise ValueError(
                "activation='softmax' is not for one column, or for an objectness; such a head needs 'sigmoid'"
            )
        if "labels" in self.parts:
            self._settings = request.settings_for(priors.num_classes or request.least_classes(), None)
        else:
            self._settings = request.settings_for(columns, self._coder.background)

    def columns(self, part: str) -> int:
        return self.parts[part][0].columns if part in self.parts else 0

    def decode(self, outputs: list[Any], on_device: bool) -> tuple[Floats, Floats | None]:
        """Every prior's box, and its points if the outputs have any."""
        return self._reading.decode(self.on_host(outputs) if on_device else outputs)

    def on_host(self, outputs: list[Any]) -> list[Any]:
        """Copies the outputs that have rows. The others are not read, and so are left behind."""
        read = {placement.array for placements in self.parts.values() for placement in placements}
        return [device.on_host(output) if k in read else np.empty(0, FLOAT32) for k, output in enumerate(outputs)]

    def weigh(self, outputs: list[Any]) -> Evidence:
        """How much the values of outputs on the host speak for this export."""
        try:
            return Evidence(self._reading.weigh(outputs, self._settings.activation))
        except Refused as refused:
            raise explain(refused, self.parts, outputs, self._images) from None

    def detect(self, outputs: list[Any], on_device: bool, source_size: Any, letterbox: Any) -> list[Detections]:
        photos = None
        if source_size is not None or letterbox is not False:
            if self._in_fractions and source_size is not None:
                raise ValueError("source_size asks for the photo's pixels, and normalized=True for fractions; give one")
            if letterbox is not False and self._export.in_photo:
                raise ValueError(
                    "letterbox has no effect on this export, whose model scales its boxes to the photo itself; if "
                    "yours has no input for a scale, use priorbox.load(model, preset=...), or the preset 'yolo_nas'"
                )
            photos = photo_rows(self._image_size, source_size, letterbox, self._images)
        found = self._on_device(outputs, photos) if on_device else self._in_place(outputs, photos)
        if self._prototypes:
            number, channels_last = self._prototypes
            frames = [(self._plan, None if photos is None else photos[k]) for k in range(self._images)]
            masks = masks_of(found, outputs[number], channels_last, frames, self._image_size, self._settings.crop_cells)
            for each, own in zip(found, masks, strict=True):
                each.masks = own
        return found

    def _in_place(self, outputs: list[Any], photos: Doubles | None) -> list[Detections]:
        try:
            found = self._reading.detect(outputs, self._settings, photos, None)
        except Refused as refused:
            raise explain(refused, self.parts, outputs, self._images) from None
        return [Detections(*fields, None, self._names) for fields in found]

    def _on_device(self, outputs: list[Any], photos: Doubles | None) -> list[Detections]:
        head = device.Head(self._plan, self._coder, self._export, self._settings, self.parts)
        if found := device.detect_in_best_rows(head, outputs, photos):
            return [Detections(*fields, None, self._names) for fields in found]
        return self._in_place(self.on_host(outputs), photos)


def read_shapes(
    priors: PriorBox, export: Export, request: DetectRequest, shapes: Any, images: int, listed: bytes | None = None
) -> "Reading":
    """Works out where each row lies, or raises `Misfit`."""
    return _backend.kernels.Reading(plan_of(priors, request.normalized), export, shapes, images, listed=listed)
