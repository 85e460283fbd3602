"""Numbers and shapes as label files spell them."""

from collections.abc import Iterable, Sequence
from math import cos, hypot, nan, radians, sin
from typing import Any

from ... import _checks as checks
from ..._abi import MAX_PRIORS

Box = tuple[float, float, float, float]


def coordinate(name: str, value: Any) -> float:
    try:
        return float(value)
    except (ValueError, TypeError, OverflowError):
        problem = "is missing" if value is None else f"must be a number, got {checks.shown(value)}"
        raise ValueError(f"{name} {problem}") from None


def coordinates(names: Iterable[str], values: Sequence[Any]) -> list[float]:
    try:
        return list(map(float, values))
    except (ValueError, TypeError, OverflowError):
        return list(map(coordinate, names, values))


def side(name: str, value: Any) -> int:
    """0 where it is not given."""
    if type(value) is str and value.isdecimal() and len(value) < 9:
        return int(value)
    if type(value) is int and 0 <= value <= MAX_PRIORS:
        return value
    if value is None or (isinstance(value, str) and not value.strip()):
        return 0
    return checks.integer(name, coordinate(name, value), 0)


def around(points: Sequence[float]) -> Box:
    """The bounding box of x, y, x, y and so on."""
    if len(points) % 2 or len(points) < 4:
        raise ValueError(f"a shape needs two or more pairs of x and y, got {checks.shown(points)}")
    if (total := sum(points)) != total:  # min() and max() would pass over a NaN.
        return nan, nan, nan, nan
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def turned(box: Box, degrees: float, pivot: tuple[float, float]) -> Box:
    """The bounding box of one that is turned clockwise."""
    if not degrees:
        return box
    c, s = cos(radians(degrees)), sin(radians(degrees))
    corners = [(x - pivot[0], y - pivot[1]) for x in box[::2] for y in box[1::2]]
    return around([value for x, y in corners for value in (pivot[0] + c * x - s * y, pivot[1] + s * x + c * y)])


def around_ellipse(centre_and_radii: Sequence[float], degrees: float) -> Box:
    x, y, radius_x, radius_y = centre_and_radii
    c, s = cos(radians(degrees)), sin(radians(degrees))
    across, down = hypot(radius_x * c, radius_y * s), hypot(radius_x * s, radius_y * c)
    return x - across, y - down, x + across, y + down
