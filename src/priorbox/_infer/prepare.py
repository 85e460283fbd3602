"""From photos to a model's input tensor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _backend
from .. import _checks as checks
from .._model.inputs import Inputs, inputs_struct
from .._model.photo import per_image, photo_rows, pixel_place
from .._table import Place
from .frames import Yuv, planes_of
from .resizing import Pixels, grey, resized, warped

Area = tuple[int, int, int, int]


def _missing(field: str, example: str) -> ValueError:
    return ValueError(
        f"this model's {field} is not known; give it with priors.replace(inputs=priors.inputs.replace({example}))"
    )


class Preparer:
    """One model's `Inputs`, checked."""

    def __init__(self, inputs: Inputs | None, image_size: tuple[int, int]) -> None:
        if inputs is None:
            raise ValueError(
                "this model's input is not known; describe it with priors.replace(inputs=priorbox.Inputs(...))"
            )
        for field, example in ("channels", "'rgb'"), ("scale", "1 / 255"), ("layout", "'nchw'"):
            if getattr(inputs, field) is None:
                raise _missing(f"inputs.{field}", f"{field}={example}")
        channels = 1 if inputs.channels == "grey" else 3
        self._inputs, self._struct, self._size = inputs, inputs_struct(inputs), image_size
        self.shape = (channels, *image_size) if inputs.layout == "nchw" else (*image_size, channels)  # Of one image.
        self.dtype = np.dtype(inputs.dtype)
        self._places: dict[object, tuple[Area, Place]] = {}

    def __call__(self, given: Any, bgr: bool, yuv: Yuv | None, letterbox: Any, out: Any) -> NDArray[Any]:
        axes = 3 if yuv in ("nv12", "nv21", "i420") and getattr(given, "shape", ())[2:] not in ((1,), (3,)) else 4
        if isinstance(given, (list, tuple)) or len(getattr(given, "shape", ())) == axes:
            photos = [planes_of(f"photo[{k}]", photo, bgr, yuv) for k, photo in enumerate(given)]
        else:
            photos = [planes_of("photo", given, bgr, yuv)]
        tensor = self._tensor(len(photos), out)
        self.fill(photos, per_image("letterbox", letterbox, len(photos)), tensor)
        return tensor

    def fill(self, photos: list[list[Pixels]], letterboxes: list[Any], tensor: NDArray[Any]) -> None:
        """Each photo is as `planes_of` gives it."""
        places = [self._place(planes[0].shape[:2], own) for planes, own in zip(photos, letterboxes, strict=True)]
        for k, (planes, (area, exact)) in enumerate(zip(photos, places, strict=True)):
            channels = [plane[..., c] for plane in self._resized(planes, area, exact) for c in range(plane.shape[2])]
            _backend.kernels.fill_input(self._struct, self._size, (channels * 3)[:3], len(planes) > 1, area, tensor[k])

    def _place(self, photo_size: Any, letterbox: Any) -> tuple[Area, Place]:
        known = None if checks.is_list(letterbox) else self._places.get((photo_size, letterbox))
        return known or checks.made_once(self._places, (photo_size, letterbox), self._new_place, photo_size, letterbox)

    def _new_place(self, photo_size: Any, letterbox: Any) -> tuple[Area, Place]:
        """The whole pixels that the photo fills, and the exact place that boxes are mapped back from."""
        top, left, height, width = np.asarray(photo_rows(self._size, photo_size, letterbox, 1))[0, 2:].tolist()
        area = pixel_place(self._size, photo_size, letterbox)
        if area[2:] != self._size and self._inputs.pad is None:
            raise _missing("padding value", "pad=114")
        whole_input = (0, 0, *self._size)
        exact = (top, left, height, width) if height else whole_input
        return whole_input if self._inputs.interpolation == "warp" else area, exact

    def _tensor(self, count: int, out: Any) -> NDArray[Any]:
        shape, dtype = (count, *self.shape), self.dtype
        if out is None:
            return np.empty(shape, dtype)
        if not isinstance(out, np.ndarray) or out.shape != shape or out.dtype != dtype:
            got = f"{out.dtype} of {out.shape}" if isinstance(out, np.ndarray) else type(out).__name__
            raise ValueError(f"out must be a NumPy array of {dtype} with the shape {shape}, got {got}")
        if not out.flags.carray:
            raise ValueError("out must be writable, aligned and contiguous")
        return np.asarray(out)

    def _resized(self, planes: list[Pixels], area: Area, exact: Place) -> list[Pixels]:
        inputs, size, (first, *chroma) = self._inputs, area[2:], planes
        if inputs.channels == "grey" and first.shape[2] == 3:
            first = grey(first)
        if inputs.interpolation == "warp":
            pads = [inputs.pad] * 3
            if chroma and inputs.pad is not None:  # That grey as Y, U and V.
                pads = [round(16 + inputs.pad * 219 / 255), 128, 128]
            return [warped(plane, size, exact, pad) for plane, pad in zip([first, *chroma], pads, strict=False)]
        # Converting first would give each pixel the nearest colour, and shrinking then blends few of those.
        for_chroma = "nearest" if first.shape[0] >= size[0] and first.shape[1] >= size[1] else inputs.interpolation
        return [resized(first, size, inputs.interpolation), *(resized(plane, size, for_chroma) for plane in chroma)]
