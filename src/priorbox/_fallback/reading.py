"""All that follows from the shapes of a model's outputs, and those outputs as rows of float32."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._abi import MAX_ITEMS
from .._arrays import widened
from .._layout import Misfit, Parts, Shape, Why
from .._structs import DetectSettings, Export
from .._table import PARTS, DetectionArrays, Doubles, Evidence, Floats, Picked, Refused
from .arrange import arrange, find_prototypes
from .decode import decode_image
from .detect import detect_image
from .evidence import weigh_values
from .forms import Problem, split_columns
from .head import ROUNDING, Head
from .plan import Planned


class Reading:
    """An output is an array of floats, or a `Quantized`. With `picked`, outputs hold only some of the priors' rows."""

    def __init__(
        self,
        plan: Planned,
        export: Export,
        shapes: Sequence[Shape],
        images: int,
        *,
        listed: bytes | None = None,
        picked: bool = False,
    ) -> None:
        finished = any(part == "labels" for _, part, _ in export.parts())
        problem, parts = Problem(plan, export, shapes, images, picked or finished, listed), Parts()
        tensors = arrange(problem)
        for number, found in tensors.items():
            first_column, first = 0, found.placements[0]
            for part, width in split_columns(problem, number, first.columns) or ():
                if width and part in parts:
                    raise Misfit(Why.WRONG_COLUMNS, number, first.array, first.columns)
                if width and part != "unused":
                    parts[part] = [each._replace(first_column=first_column, columns=width) for each in found.placements]
                first_column += width
        self.parts: Parts = {part: parts[part] for part in PARTS if part in parts}
        self.images = first.shape[0]
        self.box_shape = (self.images, plan.count, 4) if tensors[min(tensors)].has_image_axis else (plan.count, 4)
        self._plan, self._export = plan, export
        self.prototypes = find_prototypes(
            problem, tensors, self.images, parts["extras"][0].columns if "extras" in parts else 0
        )
        classes, background = parts["scores"][0].columns if "scores" in parts else 0, plan.background
        if classes * (first.sizes[2] if problem.any_rows else plan.count) > MAX_ITEMS:
            raise Misfit(Why.TOO_MANY_SCORES, columns=classes)
        misplaced = background >= classes or classes == 1 or (export.background_last and 0 < background < classes - 1)
        if classes and background >= 0 and misplaced and not finished:
            raise Misfit(Why.WRONG_BACKGROUND, columns=classes)

    def _heads(self, outputs: list[Any], picked: Picked | None) -> list[Head]:
        """Rows are made in C order, as NumPy's sums follow the order of memory."""
        rows = {
            part: np.ascontiguousarray(np.concatenate([each.rows(widened(outputs[each.array])) for each in placed], 1))
            for part, placed in self.parts.items()
        }
        scoring = [outputs[each.array] for part in ("scores", "objectness") for each in self.parts.get(part, ())]
        stray = max([ROUNDING, picked.stray if picked else 0, *(getattr(output, "scale", 0) / 2 for output in scoring)])
        priors = picked.rows if picked else np.arange(rows["offsets"].shape[1], dtype=np.int64)
        images = ({part: values[image] for part, values in rows.items()} for image in range(self.images))
        return [Head(self._plan, self._export, parts, priors, np.float32(stray)) for parts in images]

    def decode(self, outputs: list[Any]) -> tuple[Floats, Floats | None]:
        with np.errstate(all="ignore"):
            images = [decode_image(head) for head in self._heads(outputs, None)]
        boxes = np.array([boxes for boxes, _ in images], np.float32).reshape(self.box_shape)
        if "keypoints" not in self.parts:
            return boxes, None
        points = self.parts["keypoints"][0].columns // (2 + self._plan.coder.visibility)
        return boxes, np.array([own for _, own in images], np.float32).reshape(*self.box_shape[:-1], points, 2)

    def weigh(self, outputs: list[Any], activation: int) -> int:
        """The `Evidence` of the first image that has any. It raises `Refused` if the values contradict the export."""
        for image, head in enumerate(self._heads(outputs, None)):
            with _in_image(image):
                if evidence := weigh_values(head, activation):
                    return evidence
        return Evidence.BLANK

    def detect(
        self, outputs: list[Any], settings: DetectSettings, photos: Doubles | None, picked: Picked | None
    ) -> list[DetectionArrays]:
        results = []
        for image, head in enumerate(self._heads(outputs, picked)):
            with _in_image(image):
                results.append(detect_image(head, settings, None if photos is None else photos[image]))
        return results


@contextmanager
def _in_image(image: int) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Refused as refused:
        raise Refused(refused.code, refused.index, image) from None
