"""Priors as files for other programs."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .._api.priors import PriorBox
from .._table import Floats
from .files import FilePath, replacing

_COLUMNS = {"cxcywh": "cx,cy,w,h", "xyxy": "x1,y1,x2,y2", "xywh": "x1,y1,w,h", "yxyx": "y1,x1,y2,x2"}
_ROWS_AT_ONCE = 16384


def _text(boxes: Floats, row: str, between: str, spell: Callable[[np.float32], str] = str) -> Iterator[bytes]:
    """Rows of numbers with the fewest digits that read back as the same float32.

    A grid has few distinct values, so each is spelt once.
    """
    for start in range(0, len(boxes), _ROWS_AT_ONCE):
        part = boxes[start : start + _ROWS_AT_ONCE]
        values, places = np.unique(part.ravel(), return_inverse=True)
        words = np.array([spell(value) for value in values], object)[places]
        yield ((between if start else "") + between.join([row] * len(part)) % tuple(words)).encode()


def write_csv(priors: PriorBox, file: BinaryIO) -> None:
    file.write(f"{_COLUMNS[priors.format]}\n".encode())
    file.writelines(_text(priors.generate(), "%s,%s,%s,%s\n", ""))


def _write_json(priors: PriorBox, file: BinaryIO) -> None:
    saved = priors.to_dict()
    head = {key: saved[key] for key in ("version", "image_size", "format", "normalized", "coder")}
    file.write(f'{json.dumps(head)[:-1]}, "boxes": [\n'.encode())
    file.writelines(_text(priors.generate(), "[%s, %s, %s, %s]", ",\n"))
    file.write(b"\n]}\n")


_WRITERS: dict[str, Callable[[PriorBox, BinaryIO], object]] = {
    ".npy": lambda priors, file: np.save(file, priors.generate()),
    ".bin": lambda priors, file: file.write(priors.generate().astype("<f4", copy=False).data),
    ".csv": write_csv,
    ".json": _write_json,
}


def export(priors: PriorBox, path: FilePath) -> None:
    """Writes the boxes in the form that the file's extension names."""
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise ValueError(f"{path}: the name must end in one of {', '.join(_WRITERS)}")
    with replacing(path) as file:
        _WRITERS[suffix](priors, file)
