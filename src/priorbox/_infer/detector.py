"""The bound detector, which every way of decoding and detecting goes through."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy import ndarray

from .. import _backend
from .._arrays import FLOAT32, to_host
from .._layout import Shape
from .._model.options import Detecting
from .._model.photo import photo_rows
from .._model.priors import PriorBox, names_by_label, plan_of
from .._structs import Export
from .._table import ACTIVATIONS, MAX_ITEMS, Doubles, Floats, Refused
from .detections import Detections
from .device import DeviceRows
from .masks import Masks
from .quantized import array_of, with_array
from .refusals import explain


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
        found = self._boxes(outputs, on_device, photos)
        for image, each in enumerate(found if self._prototypes else ()):
            each.masks = self._masks(each, outputs, image, None if photos is None else photos[image])
        return found

    def _masks(self, found: Detections, outputs: list[Any], image: int, photo: Doubles | None) -> Masks:
        assert self._prototypes and found.extras is not None
        output, channels_last = (
            _on_host(outputs[self._prototypes[0]])
            if type(array_of(outputs[self._prototypes[0]])) is not ndarray
            else outputs[self._prototypes[0]],
            self._prototypes[1],
        )
        maps = array_of(output)
        maps = maps[image] if maps.ndim == 4 else maps
        frame = (
            self._plan,
            photo,
            with_array(output, maps.transpose(2, 0, 1) if channels_last else maps),
            self.settings.crop_cells,
        )
        places, cells = _backend.kernels.mask_places(*frame, found.boxes)
        if cells > MAX_ITEMS:
            raise ValueError(
                f"the masks have {cells:,} cells of the prototypes, above the limit of 2^30; set max_detections"
            )
        try:
            logits = _backend.kernels.mask_logits(*frame, found.boxes, found.extras, places, cells)
        except Refused as refused:
            row = found.indices[refused.index]
            raise ValueError(
                f"the mask coefficients of row {row}, or the prototypes in its box, are not finite"
            ) from None
        return Masks(self._image_size if photo is None else (int(photo[0]), int(photo[1])), places, logits)

    def _boxes(self, outputs: list[Any], on_device: bool, photos: Doubles | None) -> list[Detections]:
        if on_device and "labels" not in self.parts:
            return self._detect_on_device(outputs, photos)
        if on_device:  # Finished detections are few.
            outputs = [_on_host(output) for output in outputs]
        try:
            return [
                Detections(*each, None, self._names)
                for each in self._reading.detect(outputs, self.settings, photos, None)
            ]
        except Refused as refused:
            problem = explain(refused, self.parts, outputs, refused.image, refused.index, self._images)
        raise ValueError(self.advise(problem))

    def _detect_on_device(self, outputs: list[Any], photos: Doubles | None) -> list[Detections]:
        found = []
        for image in range(self._images):
            rows = DeviceRows(self.parts, outputs, image, self._coder, self.settings)
            reading = rows.reading(self._plan, self._export)
            try:
                photo = None if photos is None else photos[image : image + 1]
                found.append(
                    Detections(*reading.detect(rows.arrays, self.settings, photo, rows.picked)[0], None, self._names)
                )
            except Refused as refused:
                refused.image, row = image, int(rows.picked.rows.searchsorted(refused.index))
                problem = explain(refused, reading.parts, rows.arrays, 0, row, self._images)
                raise ValueError(self.advise(problem)) from None
        return found


def _on_host(output: Any) -> Any:
    array = to_host(array_of(output))
    return with_array(output, array) if array.dtype.kind in "iu" else array.astype(FLOAT32)
