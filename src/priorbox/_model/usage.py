"""What rides on a PriorBox without being part of its boxes: how the model is used, and the call that built it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .. import _checks as checks
from .inputs import Inputs, checked_inputs
from .options import frozen_detect_options, frozen_match_options
from .outputs import Outputs

MAX_CLASSES = 2**20


class Usage(NamedTuple):
    detect_options: dict[str, Any]
    match_options: dict[str, Any]
    exports: dict[str, Outputs]
    names: tuple[str, ...] | None = None
    num_classes: int | None = None
    # The numbers of score columns that other published models' outputs would seem to have, with those models.
    lookalikes: Mapping[int, str] = {}
    inputs: Inputs | None = None
    demo_threshold: float | None = None

    def changed(self, **given: Any) -> "Usage":
        """With those that are not None checked and taken. Names bring their count, and another count drops them."""
        new = {name: _CHECKS[name](name, value) for name, value in given.items() if value is not None}
        if "names" in new and new.setdefault("num_classes", len(new["names"])) != len(new["names"]):
            raise ValueError(f"names has {len(new['names'])} entries, but num_classes is {new['num_classes']}")
        if new.get("num_classes", self.num_classes) != self.num_classes:
            new.setdefault("names", None)
        threshold = self.detect_options.get("score_threshold")
        if threshold is not None and new.get("detect_options", self.detect_options).get("score_threshold") != threshold:
            new.setdefault("demo_threshold", None)  # Whoever chose another means it to be used.
        return self._replace(**new) if new else self


NO_USAGE = Usage({}, {}, {})


class Recipe(NamedTuple):
    """The call that made some priors, less the image size and the grids. Old pickles hold its fields by position."""

    builder: Any
    parameters: dict[str, Any]
    tunable: tuple[str, ...]  # The parameters that `fit` may change.
    sized: bool  # The layers hold for one image size only, so `resize` calls the builder again.
    usage: Usage  # The builder's own.


def _exports(name: str, given: Any) -> dict[str, Outputs]:
    exports = checks.mapping(name, given)
    for key, export in exports.items():
        if not isinstance(key, str) or not isinstance(export, Outputs):
            raise TypeError(f"{name} must map names to Outputs, got {checks.shown(key)}: {checks.shown(export)}")
    return exports


def _names(name: str, given: Any) -> tuple[str, ...]:
    """A list, or a dict by the classes' numbers as Ultralytics has it."""
    if hasattr(given, "items"):
        by_number = {str(key): value for key, value in given.items()}
        given = [by_number.get(str(k)) for k in range(len(by_number))]
    if not (checks.is_list(given) and 1 <= len(given) <= MAX_CLASSES and all(isinstance(n, str) for n in given)):
        raise ValueError(f"{name} must have a text for each class from 0 on, 2^20 at most, got {checks.shown(given)}")
    return tuple(map(str, given))


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "detect_options": frozen_detect_options,
    "match_options": frozen_match_options,
    "exports": _exports,
    "inputs": checked_inputs,
    "names": _names,
    "demo_threshold": lambda name, value: checks.number(name, value, 0, 1),
    "num_classes": lambda name, value: checks.integer(name, value, high=MAX_CLASSES),
}
