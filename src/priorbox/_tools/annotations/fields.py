"""Numbers as label files spell them."""

from typing import Any

from ..._api import checks


def coordinate(name: str, value: Any) -> float:
    if value is None:
        raise ValueError(f"{name} is missing")
    try:
        number = float(value)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f"{name} must be a number, got {checks.shown(value)}") from None
    return number if -1e9 <= number <= 1e9 else checks.signed(name, number)


def side(name: str, value: Any) -> int:
    return checks.integer(name, coordinate(name, value))
