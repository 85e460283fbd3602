"""Checks of plain arguments. Each takes the argument's name for its message and returns a clean value."""

import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from ._abi import LARGEST, MAX_LAYERS, MAX_PRIORS, SMALLEST

T = TypeVar("T")

MAX_LIST = MAX_LAYERS  # Layers of a model, and sizes or ratios of a layer.
FINITE = f"finite and within {LARGEST:g}"
_MOST_KEPT = 128  # Batches of every size make many sets of shapes.
_UNCHANGING = {type(None), bool, int, float, str, type, FunctionType}

shown = reprlib.repr  # A value may come from a file, and be of any length.


def number(name: str, value: Any, low: float = SMALLEST, high: float = LARGEST) -> float:
    if type(value) is float and low <= value <= high:
        return value
    if type(value) not in (float, int) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, got {shown(value)}")
    if not low <= value <= high:
        kind = "a positive number " if low == SMALLEST else ""
        raise ValueError(f"{name} must be {kind}from {low:g} to {high:g}, got {shown(value)}")
    return float(value)


def signed(name: str, value: Any) -> float:
    return number(name, value, -LARGEST)


def integer(name: str, value: Any, low: int = 1, high: int = MAX_PRIORS) -> int:
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, Real):
            raise TypeError(f"{name} must be a whole number, got {shown(value)}")
        if not float(value).is_integer():
            raise ValueError(f"{name} must be a whole number, got {shown(value)}")
        value = int(float(value))
    if not low <= value <= high:
        limit = f"the limit of 2^28 = {high:,}" if high == MAX_PRIORS else f"{high:,}"
        raise ValueError(f"{name} must be from {low} to {limit}, got {shown(value)}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if isinstance(value, (int, np.bool_, np.integer)) and value in (0, 1):
        return bool(value)
    raise TypeError(f"{name} must be True or False, got {shown(value)}")


def choice(name: str, value: Any, options: Collection[T]) -> T:
    if (value is None or isinstance(value, str)) and value in options:
        chosen: T = value  # type: ignore[assignment]
        return chosen
    raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {shown(value)}")


def is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def each(name: str, values: Any, check: Callable[[str, Any], T], *, least: int = 0) -> list[T]:
    if not is_list(values):
        raise TypeError(f"{name} must be a list, got {shown(values)}")
    if not least <= len(values) <= MAX_LIST:
        raise ValueError(f"{name} must have from {least} to {MAX_LIST} entries, got {len(values)}")
    entries = values.tolist() if hasattr(values, "tolist") else values
    return [check(f"{name}[{k}]", value) for k, value in enumerate(entries)]


def numbers(name: str, values: Any) -> list[float]:
    return each(name, values, number)


def per_layer(name: str, values: Any, check: Callable[[str, Any], T], layers: int) -> list[T]:
    checked = each(name, values, check)
    if len(checked) != layers:
        raise ValueError(f"{name} has {len(checked)} entries, but there are {layers} layers")
    return checked


def pair(name: str, value: Any, check: Callable[[str, Any], T]) -> tuple[T, T]:
    """(y, x) from two values, or from one for both."""
    if not is_list(value):
        both = check(name, value)
        return both, both
    if len(value) != 2:
        raise ValueError(f"{name} must be one number, or two as (height, width), got {shown(value)}")
    y, x = value.tolist() if hasattr(value, "tolist") else value
    return check(name, y), check(name, x)


def size(name: str, value: Any) -> tuple[int, int]:
    return pair(name, value, integer)


def lengths(name: str, value: Any) -> tuple[float, float]:
    return pair(name, value, number)


def point(name: str, value: Any) -> tuple[float, float]:
    return pair(name, value, signed)


def mapping(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a table of keys and values, got {shown(value)}")
    return dict(value)


@contextmanager
def within(place: object) -> Iterator[None]:
    """Puts a file or a place in it before the message of any complaint about the input."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{place}: {error}") from None
    except RecursionError:
        raise ValueError(f"{place}: the nesting is too deep") from None


def _frozen(value: Any) -> Any:
    """With tuples for lists and arrays. Anything else that could change is a TypeError."""
    if type(value) is tuple and _UNCHANGING.issuperset(map(type, value)):
        return value
    if type(value) in _UNCHANGING or isinstance(value, (np.number, np.bool_, str)):
        return value
    if not is_list(value):
        raise TypeError
    return tuple(map(_frozen, value.tolist() if hasattr(value, "tolist") else value))


def made_once(made: dict[Any, T], key: tuple[Any, ...], make: Callable[..., T], *arguments: Any) -> T:
    """For a caller that did not find `key` in `made`. Loops pass the same arguments every time, and checking them
    would take longer than some kernels. Threads that race here store equal values."""
    try:
        key = _frozen(key)
    except TypeError:
        return make(*arguments)
    if (value := made.get(key)) is None:
        if len(made) >= _MOST_KEPT:
            made.clear()
        value = made[key] = make(*arguments)
    return value


def public(kind: type[T]) -> type[T]:
    """Pickles then name the class as users do, and the module that holds it can move."""
    kind.__module__ = "priorbox"
    return kind


def plain(value: Any) -> Any:
    """A copy made of JSON's types."""
    if value is None or type(value) in (float, int, bool, str):
        return value
    if isinstance(value, (list, tuple, range)):
        return [entry if type(entry) is float else plain(entry) for entry in value]
    if hasattr(value, "changed_fields"):
        return plain(value.changed_fields())
    if hasattr(value, "items"):
        return {key: plain(entry) for key, entry in value.items()}
    return value.tolist() if hasattr(value, "tolist") else float(value)


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word."""
    from difflib import get_close_matches  # Only errors pay for the import.

    close = get_close_matches(str(word).lower()[:100], list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def known_keys(where: str, keys: Iterable[object], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            raise ValueError(f"{where} has an unknown key {shown(key)}{suggestion(key, known)}")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{purpose} needs the '{extra}' extra ({error}): pip install 'priorbox[{extra}]'"
        raise ModuleNotFoundError(message, name=error.name) from None
