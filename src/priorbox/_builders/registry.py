"""The builders by name, each with all that is known of its framework beside the boxes."""

from collections.abc import Callable, Mapping
from functools import wraps
from math import sqrt
from typing import Any, NamedTuple, ParamSpec

from .._checks import plain
from .._model.grids import refuse_swapped
from .._model.inputs import Inputs
from .._model.outputs import Outputs
from .._model.priors import PriorBox, built_by, usage_of
from .._model.usage import NO_USAGE, Recipe, Usage
from .._rules import RULES
from .._units import looks_like_fractions, looks_like_pixels
from .syntax import Syntax, argument

P = ParamSpec("P")
_FINE_GRID = 10  # Cells. A coarser grid can be another's transpose by chance.


class Registered(NamedTuple):
    build: Callable[..., PriorBox]
    sizes: tuple[str, ...]  # Parameters that `fit` may change, keeping their order,
    ratios: tuple[str, ...]  # and those that have no order to keep.
    syntax: Syntax


BUILDERS: dict[str, Registered] = {}


def known(exports: Mapping[str, Outputs], **options: Any) -> Usage:
    """The exports of a framework's models, and its own options for detecting. The first export is the usual one."""
    activation = next(iter(exports.values())).activation
    return NO_USAGE.changed(
        detect_options={"activation": activation, **options} if activation else options, exports=exports
    )


def _check_units(priors: PriorBox, name: str, sizes: tuple[str, ...]) -> None:
    size, layers = priors.image_size, priors.layers
    given = f"{name} takes {' and '.join(key for key in sizes if key in (priors.parameters or ())) or 'sizes'} in"
    shapes = [shape for layer in layers for shape in layer.pixel_shapes(size).tolist()]
    largest = max(sqrt(width * height) for width, height in shapes)
    if looks_like_fractions(largest, max(size)) and min(sqrt(width * height) for width, height in shapes) < 0.999:
        unit = "multiples of the step" if layers[0].units == "step" else "pixels"
        raise ValueError(
            f"{given} {unit}, not in fractions of the image; the largest prior would be {largest:.2g} pixels"
        )
    for layer in layers:
        if layer.units in ("image", "shorter") and looks_like_pixels(0, min(layer.widths + layer.heights)):
            raise ValueError(f"{given} fractions of the image, not in pixels; a prior would be {largest:,.0f} pixels")
        if not isinstance(layer.step, str) and min(layer.step) < 1:
            raise ValueError(f"{name} takes steps in pixels, not in fractions of the image, got {min(layer.step):g}")


def _check_grids(priors: PriorBox, strides: Any) -> None:
    steps = [layer.step for layer in priors.layers if not isinstance(layer.step, str)]
    if len(steps) < len(priors.layers) and strides is not None:
        steps = [(stride, stride) for stride in dict.fromkeys(s for s in strides if not isinstance(s, list))]
    if len(steps) == len(priors.layers) and max(map(max, priors.feature_maps)) >= _FINE_GRID:
        refuse_swapped(steps, priors.image_size, priors.feature_maps)


def builder(
    *sizes: str,
    ratios: tuple[str, ...] = (),
    syntax: Syntax = argument,
    usage: Usage | None = None,
    inputs: Inputs | None = None,
    matching: Mapping[str, Any] | None = None,
    demo_threshold: float | None = None,
    sized: Callable[[dict[str, Any]], bool] = lambda parameters: False,
) -> Callable[[Callable[P, PriorBox]], Callable[P, PriorBox]]:
    """Registers a builder, checks its results for mistaken units, and leaves its arguments with them as a `Recipe`.

    A builder takes `image_size` first and the rest by keyword, `feature_maps` among them.
    """

    def decorate(build: Callable[P, PriorBox]) -> Callable[P, PriorBox]:
        def unchecked(*args: P.args, **kwargs: P.kwargs) -> PriorBox:
            priors = build(*args, **kwargs)
            # Defaults are written out, so that a saved file means the same whatever they become.
            given = {**(build.__kwdefaults__ or {}), **kwargs}
            parameters = {
                name: plain(value)
                for name, value in given.items()
                if value is not None and name not in ("image_size", "feature_maps")
            }
            # A builder's rule is that of its plain head, and its other heads may have ones that priorbox lacks.
            is_plain = priors.coder.assigner in (None, *RULES)
            own = (usage or usage_of(priors)).changed(
                inputs=inputs, match_options=matching if is_plain else None, demo_threshold=demo_threshold
            )
            return built_by(priors, Recipe(checked, parameters, sizes + ratios, sized(parameters), own))

        @wraps(build)
        def checked(*args: P.args, **kwargs: P.kwargs) -> PriorBox:
            priors = unchecked(*args, **kwargs)
            _check_units(priors, build.__name__, sizes)
            if kwargs.get("feature_maps") is not None:
                _check_grids(priors, plain(kwargs.get("strides", (build.__kwdefaults__ or {}).get("strides"))))
            return priors

        vars(checked)["unchecked"] = unchecked  # For priors that exist already, such as saved ones.
        BUILDERS[build.__name__] = Registered(checked, sizes, ratios, syntax)
        return checked

    return decorate
