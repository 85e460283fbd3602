"""Priors as files for other programs."""

import json
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np

from .._api.priors import PriorBox
from .._table import Floats
from .c_names import c_identifier
from .files import FilePath, replacing, suffix_among

_COLUMNS = {"cxcywh": "cx,cy,w,h", "xyxy": "x1,y1,x2,y2", "xywh": "x1,y1,w,h", "yxyx": "y1,x1,y2,x2"}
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


def write_csv(priors: PriorBox, file: BinaryIO) -> None:
    file.write(f"{_COLUMNS[priors.format]}\n".encode())
    file.writelines(_text(priors.generate(), "%s,%s,%s,%s\n", ""))


def _write_json(priors: PriorBox, file: BinaryIO) -> None:
    saved = priors.to_dict()
    head = {key: saved[key] for key in ("version", "image_size", "format", "normalized", "coder")}
    file.write(f'{json.dumps(head)[:-1]}, "boxes": [\n'.encode())
    file.writelines(_text(priors.generate(), "[%s, %s, %s, %s]", ",\n"))
    file.write(b"\n]}\n")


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


def export(priors: PriorBox, path: FilePath, name: str) -> None:
    """Writes the boxes in the form that the file's extension names. `name` is the array's in a C header."""
    writers: dict[str, Callable[[BinaryIO], object]] = {
        ".npy": lambda file: np.save(file, priors.generate()),
        ".bin": lambda file: file.write(priors.generate().astype("<f4", copy=False).data),
        ".csv": lambda file: write_csv(priors, file),
        ".json": lambda file: _write_json(priors, file),
        ".h": lambda file: _write_header(priors, file, c_identifier(name)),
    }
    write = writers[suffix_among(path, writers)]
    with replacing(path) as file:
        write(file)
