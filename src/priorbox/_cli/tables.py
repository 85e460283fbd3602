"""Text for the terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import NDArray

_SHAPES_SHOWN = 24


def by(pair: Iterable[float], between: str = " x ") -> str:
    return between.join(f"{value:.2f}".rstrip("0").rstrip(".") for value in pair)


def shape_list(shapes: NDArray[Any]) -> str:
    return " ".join([by(shape, "x") for shape in shapes[:_SHAPES_SHOWN]] + ["..."] * (len(shapes) > _SHAPES_SHOWN))


def printable(value: object) -> str:
    """Names come from files, and must not carry control codes to the terminal."""
    return "".join(c if c.isprintable() else "?" for c in str(value))


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Counts and shares line up on the right, and the rest on the left."""
    cells = [list(map(printable, row)) for row in (titles, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [all(row[k].rstrip("%").replace(".", "").isdigit() for row in cells[1:]) for k in range(len(titles))]
    for row in cells:
        padded = (c.rjust(n) if right else c.ljust(n) for c, n, right in zip(row, widths, numeric, strict=True))
        print("  ".join(padded).rstrip())
