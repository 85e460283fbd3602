"""The structs of `include/priorbox/priorbox.h` that carry options and exports. A test holds the two equal.

Python fills each once. Both sets of kernels read it as it is, and a C header is written from it.
"""

from ctypes import POINTER, Structure, c_char, c_double, c_float, c_int, c_size_t, sizeof
from typing import Any

from ._table import MAX_COLUMN_SETS, MAX_FORM, MAX_SCALED, MAX_SCALES, PARTS


def _fields(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


class Sized(Structure):
    _fields_ = _fields(struct_size=c_size_t)

    def __init__(self, **values: Any) -> None:
        super().__init__(sizeof(self), **values)


class DetectSettings(Sized):
    _fields_ = _fields(
        activation=c_int, nms=c_int, clip=c_int, letterbox=c_int, best_class=c_int, plus_one=c_int,
        score_threshold=c_float, iou_threshold=c_float, top_k=c_size_t, top_k_per_layer=c_size_t,
        max_detections=c_size_t, threshold_count=c_size_t, score_thresholds=POINTER(c_float), overlap=c_int,
        beta=c_float, max_candidates=c_size_t, clip_keypoints=c_int, sigma=c_float, crop_cells=c_int,
    )  # fmt: skip


class MatchSettings(Sized):
    _fields_ = _fields(
        rule=c_int, force=c_int, threshold=c_float, negative_threshold=c_float, force_threshold=c_float,
        ignore_threshold=c_float, allowed_border=c_double, top_k=c_size_t, skip_invalid=c_int, unit_stated=c_int,
        float32_corners=c_int, keep=c_size_t, scale_count=c_size_t, anchor_scales=c_float * MAX_SCALES,
        margin_share=c_float,
    )  # fmt: skip


class ColumnSet(Structure):
    _fields_ = _fields(tensor=c_int, part=c_int, count=c_int)


class Export(Sized):
    _fields_ = _fields(
        tensor_count=c_size_t, column_set_count=c_size_t, column_sets=ColumnSet * MAX_COLUMN_SETS, decoded=c_int,
        format=c_int, normalized=c_int, offsets_activated=c_int, layout=c_int, order=c_int, channels_by_column=c_int,
        background_last=c_int, check_boxes=c_int, classes=c_size_t, levels=c_int,
        axes=c_char * MAX_FORM * MAX_COLUMN_SETS, doubt=c_int, keypoints_in_pixels=c_int, in_photo=c_int,
        scales=c_float * MAX_SCALED, zero_points=c_int * MAX_SCALED,
    )  # fmt: skip

    def parts(self) -> list[tuple[int, str, int]]:
        """Each set of columns: its tensor, its part, and its width or 0."""
        return [(c.tensor, PARTS[c.part], c.count) for c in self.column_sets[: self.column_set_count]]

    def fixed_widths(self, bins: int | None, background: int | None) -> dict[str, int]:
        """Those that follow from the coder and the number of classes."""
        widths = {"offsets": 4 if self.decoded else 4 * (bins or 1), "objectness": 1, "labels": 1, "angle": 1}
        if any(part == "labels" for _, part, _ in self.parts()):
            return widths | {"scores": 1}
        return widths | {"scores": self.classes + (background is not None)} if self.classes else widths
