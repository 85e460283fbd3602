"""What rides on a PriorBox without being part of its boxes: the model's own options, and the call that built it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import checks, options, photo
from .outputs import Outputs


class Usage(NamedTuple):
    detect_options: dict[str, Any]
    match_options: dict[str, Any]
    exports: dict[str, Outputs]

    def changed(self, detect_options: Any, match_options: Any, exports: Any) -> "Usage":
        """With those that are not None checked and taken."""
        return Usage(
            self.detect_options if detect_options is None else _detect_options(detect_options),
            self.match_options if match_options is None else _match_options(match_options),
            self.exports if exports is None else _exports(exports),
        )


NO_USAGE = Usage({}, {}, {})


class Recipe(NamedTuple):
    """The call that made some priors, less the image size and the grids. Pickles hold its fields by position."""

    builder: Any
    parameters: dict[str, Any]
    tunable: tuple[str, ...]  # The parameters that `fit` may change.
    sized: bool  # The layers hold for one image size only, so `resize` calls the builder again.
    usage: Usage  # The builder's own.


def _frozen(name: str, given: Any) -> dict[str, Any]:
    values = checks.plain(checks.mapping(name, given))
    return {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}


def _check_all_but(name: str, given: dict[str, Any], apart: str, check: Callable[..., object]) -> None:
    with checks.within(name):
        check(**{key: value for key, value in given.items() if key != apart})


def _detect_options(given: Any) -> dict[str, Any]:
    values = _frozen("detect_options", given)
    _check_all_but("detect_options", values, "letterbox", options.detecting)
    if values.get("letterbox") is not None:
        photo.convention_of(values["letterbox"])
    return values


def _match_options(given: Any) -> dict[str, Any]:
    values = _frozen("match_options", given)
    _check_all_but("match_options", values, "allowed_border", options.matching)
    if values.get("allowed_border") is not None:
        checks.number("allowed_border", values["allowed_border"], 0)
    return values


def _exports(given: Any) -> dict[str, Outputs]:
    exports = checks.mapping("exports", given)
    for name, export in exports.items():
        if not isinstance(name, str) or not isinstance(export, Outputs):
            raise TypeError(f"exports must map names to Outputs, got {checks.shown(name)}: {checks.shown(export)}")
    return exports
