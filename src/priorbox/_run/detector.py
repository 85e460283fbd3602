"""From a model's file and a camera's frame to detections."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, Unpack

import numpy as np

from .. import _checks as checks
from .._builders.rules import Maps
from .._infer.detections import Detections
from .._infer.frames import Yuv, planes_of
from .._infer.postprocessor import Postprocessor, preparer_of, settled_export
from .._io.class_names import Names, with_names
from .._io.files import FilePath
from .._io.models import naming, open_model, priors_of_preset
from .._model.layer import Size
from .._model.options import DetectOptions
from .._model.outputs import Outputs
from .._model.photo import Letterbox
from .._model.priors import PriorBox
from .runtimes import Network
from .sizing import fit_photo

_OPEN_BATCH = 16  # The most photos that are run at once, where the model leaves that open.
_ABOUT_THE_PHOTO = ("scale_factor", "im_shape")  # PaddleDetection's inputs, each (images, 2) as y and x.


class _Route(NamedTuple):
    """How photos of one size are handled, under one set of options."""

    post: Postprocessor
    letterbox: Any


@checks.public
class Detector:
    """Runs a model on photos, and gives `Detections` in their pixels. Threads can share one.

    Args:
        model: an .onnx or .tflite file, a folder for OpenVINO or NCNN, or an `onnx.ModelProto`, to run on the CPU. Or
            an `onnxruntime.InferenceSession`, which is run as it is.
        preset: for a model that does not say what it is, as for `load`.
        names: those of its classes, as for `load`.
        image_size: fixes the input of a model that leaves its size open. By default each photo gets the smallest
            input that holds it.
        feature_maps: the grids, where they do not follow from the size.
        export: as for `Postprocessor`. By default the outputs show it.
        letterbox: how photos are put into the input, if not as the model's own project does.
        **options: those of `DetectOptions`. They start from the model's own, and from the threshold of its demo.

    Raises:
        ValueError: the model cannot be read or run, or it needs an input that is not known.
        ModuleNotFoundError: its runtime is not installed. The message names the extra.
    """

    def __init__(
        self,
        model: FilePath | Any,
        *,
        preset: str | FilePath | PriorBox | None = None,
        names: Names | None = None,
        image_size: Size | None = None,
        feature_maps: Maps = None,
        export: str | Outputs | None = None,
        letterbox: Letterbox = None,
        **options: Unpack[DetectOptions],
    ) -> None:
        self._network = Network(model)
        if (own := priors_of_preset(preset)) and isinstance(export, Outputs):  # The preset's exports need not fit then.
            own, export = own.replace(exports={"given": export}), "given"
        with naming(model):
            file, priors = open_model(self._network.described_by, own, image_size, feature_maps)
        self._image_input, self._fixed_batch = file.image.name, file.image.shape[0]
        self._other_inputs = [port for port in file.inputs if port is not file.image]
        if unknown := [port.name for port in self._other_inputs if port.name not in _ABOUT_THE_PHOTO]:
            raise ValueError(
                f"the model has the input {' and '.join(map(repr, unknown))} beside its image, and what that takes is "
                "not known; run the model yourself, and pass its outputs to a Postprocessor"
            )
        self._priors, self._export, self._is_settled = with_names(priors, names), export, False
        self._open_sides = file.open_sides if image_size is None and feature_maps is None else (False, False)
        self._letterbox = priors.detect_options.get("letterbox", False) if letterbox is None else letterbox
        self._options = dict[str, Any](options)
        if priors.demo_threshold is not None:
            self._options.setdefault("score_threshold", priors.demo_threshold)
        self._routes: dict[object, _Route] = {}
        self._posts: dict[object, Postprocessor] = {}
        self._of_thread = threading.local()
        first = self._route(priors.image_size, {}).post
        preparer_of(first)  # Whatever is wrong for all photos is said now.

    @property
    def priors(self) -> PriorBox:
        """The model's description, at its full size. After the first frame, its only export is the model's."""
        return self._priors

    def __call__(
        self, frame: Any, *, bgr: bool = False, yuv: Yuv | None = None, **options: Unpack[DetectOptions]
    ) -> Detections:
        """One photo's detections.

        Args:
            frame: an array as for `Postprocessor.prepare`, or a photo's path.
            bgr: the array has blue first, as OpenCV reads it.
            yuv: the array is a camera's frame: "nv12", "nv21", "i420", "yuyv" or "uyvy", in OpenCV's shapes.
            **options: those of `DetectOptions`, for this call.

        Returns:
            The objects, best first, in the photo's pixels.

        Raises:
            ValueError: the frame has the wrong shape, or an option is bad.
            TypeError: the frame is not uint8.
        """
        if isinstance(frame, (list, tuple)):
            raise TypeError("frame must be one photo; for a list of them, call batch")
        planes = _planes("frame", frame, bgr, yuv)
        post, letterbox = self._route(planes[0].shape[:2], options)
        return self._detect(post, [planes], [letterbox])[0]

    def batch(
        self, frames: Iterable[Any], *, bgr: bool = False, yuv: Yuv | None = None, **options: Unpack[DetectOptions]
    ) -> list[Detections]:
        """The same for photos of any sizes. Those that get the same input are run together, if the model allows it."""
        is_one = isinstance(frames, np.ndarray) and frames.ndim == 3 and frames.shape[2] <= 4
        if is_one or isinstance(frames, (str, bytes, os.PathLike)) or not isinstance(frames, Iterable):
            raise TypeError("frames must be a list of photos; for one photo, call the detector itself")
        found: dict[int, Detections] = {}
        numbered = enumerate(frames)
        while window := list(islice(numbered, self._fixed_batch or _OPEN_BATCH)):
            groups: dict[Postprocessor, list[tuple[int, Any, Any]]] = {}
            for k, frame in window:
                planes = _planes(f"frames[{k}]", frame, bgr, yuv)
                post, letterbox = self._route(planes[0].shape[:2], options)
                groups.setdefault(post, []).append((k, planes, letterbox))
            for post, members in groups.items():
                numbers, photos, letterboxes = map(list, zip(*members, strict=True))
                found.update(zip(numbers, self._detect(post, photos, letterboxes), strict=True))
        return [found[k] for k in range(len(found))]

    def _route(self, photo_size: tuple[int, ...], options: Mapping[str, Any]) -> _Route:
        key = (photo_size, *options.items())
        try:
            return self._routes[key]
        except (KeyError, TypeError):  # The latter for a list among the options.
            pass
        return checks.made_once(self._routes, key, self._new_route, photo_size, options)

    def _new_route(self, photo_size: tuple[int, int], options: Mapping[str, Any]) -> _Route:
        options = {"letterbox": self._letterbox, **options}
        size, letterbox = fit_photo(self._priors, self._open_sides, options.pop("letterbox"), photo_size)
        post = checks.made_once(self._posts, (size, *options.items()), self._new_post, size, options)
        return _Route(post, letterbox)

    def _new_post(self, size: tuple[int, int], options: Mapping[str, Any]) -> Postprocessor:
        return Postprocessor(self._priors.resize(size), self._export, **{**self._options, **options})

    def _detect(self, post: Postprocessor, photos: list[Any], letterboxes: list[Any]) -> list[Detections]:
        count, spare = len(photos), (self._fixed_batch or len(photos)) - len(photos)
        preparer, sizes = preparer_of(post), [planes[0].shape[:2] for planes in photos]
        images = self._tensor((count + spare, *preparer.shape), preparer.dtype)
        preparer.fill(photos, letterboxes, images)
        if spare:
            images[count:] = images[0]
            sizes, letterboxes = sizes + sizes[:1] * spare, letterboxes + letterboxes[:1] * spare
        feed = {self._image_input: images}
        if self._other_inputs:
            feed |= self._about_photos(post.priors, sizes)
        outputs = self._network.run(feed)
        if len(sizes) == 1:
            found = [post(outputs, source_size=sizes[0], letterbox=letterboxes[0])]
        else:
            found = post.batch(outputs, source_size=sizes, letterbox=letterboxes)[:count]
        if not self._is_settled and (settled := settled_export(post)):
            self._priors, self._is_settled = self._priors.replace(exports=settled), True
            self._export = next(iter(settled))
        return found

    def _tensor(self, shape: tuple[int, ...], dtype: Any) -> Any:
        """Each thread keeps its last, as fresh memory can take longer to touch than the input takes to make."""
        last = getattr(self._of_thread, "tensor", None)
        if last is None or last.shape != shape:
            last = self._of_thread.tensor = np.empty(shape, dtype)
        return last

    def _about_photos(self, priors: PriorBox, sizes: Sequence[tuple[int, int]]) -> dict[str, Any]:
        """A model that is not to bring its boxes into the photo is told that the photo was not resized."""
        resized = np.tile(priors.image_size, (len(sizes), 1))
        scales = resized / (sizes if any(export.in_photo for export in priors.exports.values()) else resized)
        values = dict(zip(_ABOUT_THE_PHOTO, (scales, resized), strict=True))
        return {port.name: values[port.name].astype(port.dtype) for port in self._other_inputs}


def _planes(name: str, frame: Any, bgr: bool, yuv: Yuv | None) -> list[Any]:
    if type(frame) is not np.ndarray and isinstance(frame, (str, os.PathLike)):
        from .._io.photos import read_photo  # It imports Pillow.

        return planes_of(name, read_photo(frame), False, None)
    return planes_of(name, frame, checks.flag("bgr", bgr), yuv)
