"""A percentage on stderr, for work that takes seconds."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

from .. import _checks as checks

T = TypeVar("T")


def is_wanted(progress: bool | None) -> bool:
    return bool(sys.stderr and sys.stderr.isatty()) if progress is None else checks.flag("progress", progress)


def with_progress(title: str, steps: Sequence[T], shown: bool) -> Iterator[T]:
    try:
        for k, step in enumerate(steps):
            if shown:
                print(f"\r{title}: {100 * k // len(steps)}%", end="", file=sys.stderr, flush=True)
            yield step
    finally:
        if shown:
            print("\r" + " " * len(f"{title}: 100%") + "\r", end="", file=sys.stderr, flush=True)
