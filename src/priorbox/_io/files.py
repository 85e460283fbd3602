"""Reading and writing files: limits, errors that name the file, and no half-written results."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO, TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

T = TypeVar("T")
FilePath = str | os.PathLike[str]
MIB = 2**20

# Real configs have under 2 MiB and nest under 15 deep.
MAX_CONFIG_BYTES = 16 * MIB
MAX_JSON_BYTES = 256 * MIB  # Saved arrays of priors are JSON too, at about 50 bytes a prior.
MAX_DEPTH = 64
TOO_DEEP = f"the nesting is deeper than the limit of {MAX_DEPTH} levels"


def read_bytes(path: FilePath, limit: int) -> bytes:
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            raise ValueError(f"the file has {size:,} bytes, above the limit of {limit // MIB} MiB")
        return file.readall() if size else BufferedReader(file).read(limit)  # A pipe reports no size.


def read_text(path: FilePath, limit: int) -> str:
    try:
        return TextIOWrapper(BytesIO(read_bytes(path, limit)), "utf-8-sig").read()  # Any line end becomes \n.
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


def read_xml(path: FilePath, limit: int) -> "Element":
    """The root element. The parser follows the file's declared encoding, and loads no outside entities."""
    from xml.etree.ElementTree import ParseError, fromstring

    try:
        return fromstring(read_bytes(path, limit))
    except (ParseError, LookupError) as error:
        raise ValueError(str(error)) from None


def require_shallow(root: T, children: Callable[[T], Iterable[T]]) -> None:
    level = [root]
    for _ in range(MAX_DEPTH):
        # By identity, as YAML's aliases can reach one list in very many ways.
        level = list({id(child): child for parent in level for child in children(parent)}.values())
        if not level:
            return
    raise ValueError(TOO_DEEP)


def suffix_among(path: FilePath, known: Collection[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in known:
        raise ValueError(f"{path}: the name must end in one of {', '.join(known)}")
    return suffix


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
