"""libpriorbox through ctypes."""

import ctypes
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path

import numpy as np

import priorbox
from priorbox._abi import DetectSettings, MatchSettings, Outputs, Pixels, Results, Rows, Status, Tensor, Truth
from priorbox._infer.masks import masks_from_crops
from priorbox._table import TYPES

PATH = Path(priorbox.__file__).parent / "lib" / f"libpriorbox.{'dylib' if sys.platform == 'darwin' else 'so'}"


def filled(kind, **values):
    """A struct that takes arrays for its pointers, and keeps them alive."""
    types = dict(kind._fields_)
    return kind(**{n: v.ctypes.data_as(types[n]) if isinstance(v, np.ndarray) else v for n, v in values.items()})


def call(name, *arguments):
    function = getattr(ctypes.CDLL(PATH), f"priorbox_{name}")
    function.restype = Status
    status = function(*(c_size_t(value) if isinstance(value, int) else value for value in arguments))
    if status.code:
        raise ValueError(status.message.decode())


def pointer(array):
    return c_void_p(array.ctypes.data)


def tensor(output):
    array, scale, zero = (
        (output.array, output.scale, output.zero_point) if isinstance(output, priorbox.Quantized) else (output, 0, 0)
    )
    kind = TYPES.index(array.dtype.name)
    return filled(
        Tensor, data=array, type=kind, scale=scale, zero_point=zero, strided=1, axes=array.ndim, shape=array.shape,
        strides=array.strides,
    )  # fmt: skip


class Model:
    def __init__(self, description, size=(0, 0)):
        self.handle, self.workspace, info = c_void_p(), c_void_p(), np.zeros(16, np.uintp)
        call("create", description, *size, byref(self.handle))
        call("create_workspace", byref(self.workspace))
        call("describe", self.handle, pointer(info))
        self.count, self.size = int(info[0]), info[1:3]

    def __del__(self):
        ctypes.CDLL(PATH).priorbox_release(self.handle)
        ctypes.CDLL(PATH).priorbox_release_workspace(self.workspace)

    def generate(self):
        boxes = np.empty((self.count, 4), np.float32)
        call("generate", self.handle, pointer(boxes), self.count)
        return boxes

    @staticmethod
    def outputs(arrays, source_size=(), image=0):
        tensors = (Tensor * len(arrays))(*map(tensor, arrays))
        return byref(Outputs(tensor_count=len(arrays), tensors=tensors, source=tuple(source_size), image=image))

    def fill_input(self, pixels, format, out, **changes):
        given = {"data": np.ascontiguousarray(pixels), "format": format, "area": self.place(pixels.shape[:2])}
        call("fill_input", self.handle, byref(filled(Pixels, **given | changes)), pointer(out), out.nbytes)
        return out

    def detect(self, arrays, source_size=(), image=0):
        found = Results()
        call("detect", self.handle, self.workspace, self.outputs(arrays, source_size, image), None, byref(found))
        points = found.points
        shapes = {"boxes": (4,), "scores": (), "labels": (), "indices": (), "keypoints": points and (points, 2)}
        shapes |= {
            "visibility": bool(found.visibility) and (points,),
            "extras": found.extra_columns and (found.extra_columns,),
        }
        shapes["rotated"], masks = bool(found.rotated) and (5,), None
        if found.masks:
            masks = masks_from_crops(
                tuple(map(int, source_size if len(source_size) else self.size)),
                [self.crop(found, k) for k in range(found.count)],
            )
            assert [mask["counts"] for mask in masks.rle()] == [self.rle(k) for k in range(found.count)]
        return priorbox.Detections(masks=masks, **{
            name: np.ctypeslib.as_array(getattr(found, name), (found.count, *shape)).copy()
            for name, shape in shapes.items() if isinstance(shape, tuple)
        })  # fmt: skip

    def crop(self, found, index):
        area = found.masks[index]
        top, left, pixels = area.top, area.left, np.empty((area.height, area.width), bool)
        call("mask", self.workspace, index, pointer(pixels), pixels.size)
        return top, left, pixels

    def rle(self, index):
        call("mask_rle", self.workspace, index, byref(text := c_char_p()))
        return text.value.decode()

    def place(self, photo_size):
        area = np.zeros(4, np.uintp)
        call("place", self.handle, *photo_size, None, pointer(area))
        return tuple(area.tolist())

    def explanation(self):
        explain = ctypes.CDLL(PATH).priorbox_explain
        explain.restype = c_char_p
        return explain(self.workspace).decode()

    def settings(self):
        detect, match = DetectSettings(), MatchSettings()
        call("get_settings", self.handle, byref(detect), byref(match))
        return detect, match

    def nms(self, boxes, scores, labels, settings):
        kept, classes = Results(), None if labels is None else pointer(labels)
        name = "nms_rotated" if boxes.shape[1] == 5 else "nms"
        call(name, self.workspace, pointer(boxes), pointer(scores), classes, len(boxes), byref(settings), byref(kept))
        return (kept.indices[: kept.count], kept.scores[: kept.count]) if kept.scores else kept.indices[: kept.count]

    def decode(self, arrays):
        boxes = np.empty((self.count, 4), np.float32)
        call("decode", self.handle, self.workspace, self.outputs(arrays), pointer(boxes), None, 0, self.count)
        return boxes

    def encode(self, boxes, labels, sparse, ignore, valid_size, seen=()):
        names = "predicted_boxes", "predicted_scores", "predicted_objectness"
        truth = filled(
            Truth, count=len(boxes), boxes=boxes, labels=labels, region_count=len(ignore), regions=ignore,
            valid_height=valid_size[0], valid_width=valid_size[1],
            **{name: ctypes.pointer(tensor(array)) for name, array in zip(names, seen, strict=False)},
        )  # fmt: skip
        arrays = {name: np.empty(self.count, np.int64) for name in ("labels", "indices", "ignored")}
        arrays |= {"matches": np.empty(self.count, np.int32), "offsets": np.empty((self.count, 4), np.float32)}
        arrays["weights"] = np.empty(self.count, np.float32)
        rows = filled(Rows, sparse=sparse, capacity=self.count, ignored_capacity=self.count, **arrays)
        call("encode", self.handle, byref(truth), None, byref(rows))
        return {
            name: array[: rows.ignored_count if name == "ignored" else rows.count] for name, array in arrays.items()
        }
