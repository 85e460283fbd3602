"""The C structs that carry options and exports.

Python fills each once. Both sets of kernels read it as it is, and a C header is written from it.
"""

from . import _abi
from ._abi import Columns, DetectSettings, MatchSettings
from ._table import PARTS

__all__ = ["Columns", "DetectSettings", "Export", "MatchSettings"]


class Export(_abi.Export):
    def parts(self) -> list[tuple[int, str, int]]:
        """Each set of columns: its tensor, its part, and its width or 0."""
        return [(c.tensor, PARTS[c.part], c.count) for c in self.column_sets[: self.column_set_count]]

    def fixed_widths(self, bins: int | None, background: int | None) -> dict[str, int]:
        """The widths of the parts that follow from the coder and the number of classes."""
        widths = {"offsets": 4 if self.decoded else 4 * (bins or 1), "objectness": 1, "labels": 1, "angle": 1}
        if any(part == "labels" for _, part, _ in self.parts()):
            return widths | {"scores": 1}
        return widths | {"scores": self.classes + (background is not None)} if self.classes else widths
