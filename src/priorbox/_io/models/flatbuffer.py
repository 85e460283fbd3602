"""The tables of a flatbuffer, read by the names of their fields."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._checks import needs_extra

with needs_extra("tflite", "reading a .tflite model"):
    from flatbuffers import number_types, table

BYTE = number_types.Int8Flags
FLAG = number_types.BoolFlags
FLOAT = number_types.Float32Flags
INT = number_types.Int32Flags


class Table:
    def __init__(self, data: bytes, fields: tuple[str | None, ...], position: int | None = None) -> None:
        """With no position, the root."""
        self.data, self.fields = data, fields
        position = struct.unpack_from("<I", data)[0] if position is None else position
        if position >= len(data):
            raise IndexError("a table lies outside the file")
        self.table = table.Table(data, position)

    def _offset(self, field: str) -> int:
        try:
            return int(self.table.Offset(4 + 2 * self.fields.index(field)))
        except TypeError:  # That is how the library refuses a negative position.
            raise IndexError(f"a table with {field} lies outside the file") from None

    def number(self, field: str, kind: Any = INT) -> Any:
        return self.table.Get(kind, self.table.Pos + at) if (at := self._offset(field)) else 0

    def array(self, field: str, dtype: str = "<i4") -> NDArray[Any]:
        if not (at := self._offset(field)):
            return np.empty(0, dtype)
        try:
            return np.frombuffer(self.data, dtype, self.table.VectorLen(at), self.table.Vector(at))
        except (TypeError, ValueError):
            raise IndexError(f"its {field} lies outside the file") from None

    def bytes(self, field: str) -> bytes:
        return self.array(field, "u1").tobytes()

    def has(self, field: str) -> bool:
        return bool(self._offset(field))

    def child(self, field: str, fields: tuple[str | None, ...]) -> "Table":
        if not (at := self._offset(field)):
            raise ValueError(f"the model lacks its {field}")
        return Table(self.data, fields, self.table.Indirect(self.table.Pos + at))

    def children(self, field: str, fields: tuple[str | None, ...]) -> list["Table"]:
        jumps = self.array(field, "<u4").tolist()
        first = self.table.Vector(self._offset(field)) if jumps else 0
        return [Table(self.data, fields, first + 4 * k + jump) for k, jump in enumerate(jumps)]
