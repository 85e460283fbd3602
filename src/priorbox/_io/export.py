"""Priors as files for other programs."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from .. import _checks as checks
from .._builders.stored import stored_priors
from .._model.priors import FILE_VERSION, PriorBox, require_priors
from .._table import Floats
from .c_names import c_identifier
from .files import MAX_JSON_BYTES, MIB, FilePath, replacing, suffix_among

_COLUMNS = {
    "cxcywh": "cx,cy,w,h",
    "xyxy": "x1,y1,x2,y2",
    "xywh": "x1,y1,w,h",
    "yxyx": "y1,x1,y2,x2",
    "cycxhw": "cy,cx,h,w",
}
_ROWS_AT_ONCE = 16384


def _text(boxes: Floats, row: str, between: str, spell: Callable[[np.float32], str] = str) -> Iterator[bytes]:
    """Rows of numbers with the fewest digits that read back as the same float32.

    A grid has few distinct values, so each is spelt once.
    """
    for start in range(0, len(boxes), _ROWS_AT_ONCE):
        part = boxes[start : start + _ROWS_AT_ONCE]
        values, places = np.unique(part.ravel().view(np.uint32), return_inverse=True)  # By bits, as -0 is not 0.
        words = np.array([spell(value) for value in values.view(np.float32)], object)[places]
        yield ((between if start else "") + between.join([row] * len(part)) % tuple(words)).encode()


def _write_csv(priors: PriorBox, file: BinaryIO) -> None:
    file.write(f"{_COLUMNS[priors.format]}\n".encode())
    file.writelines(_text(priors.generate(), "%s,%s,%s,%s\n", ""))


def _write_within_limit(file: BinaryIO, pieces: Iterable[bytes]) -> None:
    """Whatever JSON we write, `load` must read."""
    for piece in pieces:
        if file.tell() + len(piece) > MAX_JSON_BYTES:
            raise ValueError(f"the JSON would pass the {MAX_JSON_BYTES // MIB} MiB that load reads; write a .npy file")
        file.write(piece)


def _write_json(priors: PriorBox, file: BinaryIO) -> None:
    boxes = priors.generate()
    with checks.within("load could not read these boxes back, so write a .npy file"):
        stored_priors(boxes, priors.image_size, priors.format, priors.normalized)
        if priors.coder.gain or priors.coder.keypoint_origin == "corner":
            raise ValueError("their coder needs the layers' steps, which a list of boxes lacks")
    head = {"version": FILE_VERSION, "image_size": priors.image_size, "format": priors.format}
    head |= {"normalized": priors.normalized, "coder": priors.coder.changed_fields()}
    rows = _text(boxes, "[%s, %s, %s, %s]", ",\n")
    _write_within_limit(file, chain([f'{json.dumps(head)[:-1]}, "boxes": [\n'.encode()], rows, [b"\n]}\n"]))


def _write_header(priors: PriorBox, file: BinaryIO, name: str) -> None:
    """Nothing but numbers, our own words and the checked name goes in, so no text can escape a comment."""
    coder, literal = priors.coder, "{!s}f".format
    facts = {
        "COUNT": len(priors),
        "HEIGHT": priors.image_size[0],
        "WIDTH": priors.image_size[1],
        "FORMAT": f'"{priors.format}"',
        "NORMALIZED": f"{priors.normalized:d} /* 1 for fractions of the input, 0 for pixels */",
        "Y_FIRST": int(coder.y_first),
        "EXPONENTIAL": int(coder.exponential),
        "BACKGROUND": f"({-1 if coder.background is None else coder.background}) /* the score column, or -1 */",
    }
    variances = ", ".join(literal(np.float32(variance)) for variance in coder.variances)
    lines = [
        "/* Prior boxes, written by priorbox. */",
        f"#ifndef {name}_INCLUDED\n#define {name}_INCLUDED\n",
        *(f"#define {name}_{key} {value}" for key, value in facts.items()),
        f"\nstatic const float {name}_VARIANCES[4] = {{{variances}}}; /* x, y, width, height */",
        f"static const float {name}[{len(priors)}][4] = {{\n",
    ]
    file.write("\n".join(lines).encode())
    file.writelines(_text(priors.generate(), "{%s, %s, %s, %s},\n", "", literal))
    file.write(b"};\n\n#endif\n")


def save_boxes(priors: PriorBox, target: FilePath | BinaryIO, *, name: str = "priors") -> None:
    """Writes `priors.generate()`. A file appears only once it is complete.

    Args:
        target: a path that ends in .npy, .bin, .csv, .json, .h or .txt; or an open binary file, which gets CSV. A .txt
            is Rockchip's box_priors.txt: a line for each of cy, cx, h and w, in fractions.
        name: the array's, in a C header.

    Raises:
        ValueError: the name has an unknown ending.
        OSError: the file cannot be written.
    """
    require_priors(priors)
    if not isinstance(target, (str, os.PathLike)):
        return _write_csv(priors, target)
    writers: dict[str, Callable[[BinaryIO], object]] = {
        ".npy": lambda file: np.save(file, priors.generate()),
        ".bin": lambda file: file.write(priors.generate().astype("<f4", copy=False).data),
        ".csv": lambda file: _write_csv(priors, file),
        ".json": lambda file: _write_json(priors, file),
        ".txt": lambda file: np.savetxt(file, priors.generate(format="cycxhw", normalized=True).T, "%.9g"),
        ".h": lambda file: _write_header(priors, file, c_identifier(name)),
    }
    write = writers[suffix_among(target, writers)]
    with replacing(target) as file:
        write(file)


def save(priors: PriorBox, path: FilePath, *, model: FilePath | Any = None) -> None:
    """Writes `priors.to_dict()` as a .json file, which `load` reads. It appears only once it is complete.

    Args:
        model: an .onnx file or an `onnx.ModelProto`. `path` is then a copy of it with the description inside, so
            that `load`, `Detector` and every command need nothing else.

    Raises:
        ValueError: the priors do not fit the model.
        OSError: the file cannot be written.
    """
    if model is not None:
        from .models import save_described

        return save_described(require_priors(priors), path, model)
    if os.fspath(path).lower().endswith(".onnx"):
        raise ValueError(f"{path}: pass model=, the model that this is to be a copy of")
    suffix_among(path, [".json"])
    with replacing(path) as file:
        _write_within_limit(file, [json.dumps(require_priors(priors).to_dict(), indent=1).encode(), b"\n"])
