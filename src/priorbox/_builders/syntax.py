"""The ways in which configs spell a parameter. Each gives the lines for one."""

from collections.abc import Callable
from typing import Any

Syntax = Callable[[str, Any], list[str]]


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def dict_entry(key: str, value: Any) -> list[str]:
    return [f"{key!r}: {value},"]


def argument(key: str, value: Any) -> list[str]:
    return [f"{key}={value},"]


def protobuf(key: str, value: Any) -> list[str]:
    return [f"{key}: {entry}" for entry in listed(value)]


def xml(key: str, value: Any) -> list[str]:
    return [f'{key}="{",".join(map(str, listed(value)))}"']
