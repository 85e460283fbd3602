"""Text for the terminal."""

from collections.abc import Iterable, Sequence

from .._table import Doubles

_SHAPES_SHOWN = 24


def by(pair: Iterable[float], between: str = " x ") -> str:
    return between.join(f"{value:.2f}".rstrip("0").rstrip(".") for value in pair)


def shape_list(shapes: Doubles) -> str:
    return " ".join([by(shape, "x") for shape in shapes[:_SHAPES_SHOWN]] + ["..."] * (len(shapes) > _SHAPES_SHOWN))


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Counts and shares line up on the right, and the rest on the left."""
    # Class names come from files, and must not carry control codes to the terminal.
    cells = [["".join(c if c.isprintable() else "?" for c in str(cell)) for cell in row] for row in (titles, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [all(row[k].rstrip("%").replace(".", "").isdigit() for row in cells[1:]) for k in range(len(titles))]
    for row in cells:
        padded = (c.rjust(n) if right else c.ljust(n) for c, n, right in zip(row, widths, numeric, strict=True))
        print("  ".join(padded).rstrip())
