"""Reading and writing files: limits, errors that name the file, and no half-written results."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]
MIB = 2**20


def read_bytes(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            raise ValueError(f"the file has {size:,} bytes, above the limit of {limit // MIB} MiB")
        return file.read(size or limit)  # A pipe reports no size.


def read_text(path: Path, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def within(place: object) -> Iterator[None]:
    """Puts a file or a place in it before the message of any complaint about the input."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{place}: {error}") from None
    except RecursionError:
        raise ValueError(f"{place}: the nesting is too deep") from None


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{purpose} needs the '{extra}' extra ({error}): pip install 'priorbox[{extra}]'"
        raise ModuleNotFoundError(message, name=error.name) from None


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".priorbox-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
        if target.is_file():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
