"""Going through a format's options, so that each is honoured, has no effect on results, or is refused."""

from collections.abc import Collection, Mapping
from typing import Any

from ... import _checks as checks


def sort_out(where: object, given: Mapping[str, Any], passed: Collection[str], only: Mapping[str, Any] = {}) -> None:
    """`passed` are the options that the caller honours or that have no effect. `only` has each one's sole value."""
    checks.known_keys(str(where), given, [*passed, *only])
    for option, value in only.items():
        if given.get(option, value) != value:
            raise ValueError(f"{where} has {option} {checks.shown(given[option])}, but only {value} is supported")


def cap_or_none(name: str, value: Any) -> int | None:
    """Formats write -1 for no cap."""
    return None if value is None or checks.integer(name, value, -1, 2**31) < 1 else int(value)


def require_width(what: object, columns: int, per_cell: int, each: int) -> None:
    if columns != per_cell * each:
        raise ValueError(
            f"{what} has {columns} channels, which is {columns / each:g} priors a cell, "
            f"but the priors have {per_cell}; "
            "the file may be for a fork with other rules, whose priors can be given by a builder or with from_array"
        )
