"""detectron2's anchors."""

from collections.abc import Sequence
from typing import Any

from .. import _checks as checks
from .._builders import rules
from .._builders.registry import builder, known
from .._builders.rules import Maps, Numbers
from .._model.coder import Coder
from .._model.layer import Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox

_USAGE = known({"logits": Outputs(["scores", "offsets"], activation="sigmoid")}, letterbox=None)


def _yaml(key: str, value: list[Any]) -> list[str]:
    return [f"{key.upper()}: {value if isinstance(value[0], list) else [value]}"]


@builder("sizes", ratios=("aspect_ratios",), syntax=_yaml, usage=_USAGE, demo_threshold=0.5)
def detectron2(
    image_size: Size,
    *,
    sizes: Numbers | Sequence[Numbers],
    aspect_ratios: Numbers | Sequence[Numbers],
    strides: Numbers,
    feature_maps: Maps = None,
    offset: float = 0.5,
) -> PriorBox:
    """`DefaultAnchorGenerator`: xyxy in pixels. Ratios are height / width.

    `offset` has the default of that class, 0.5. The project's configs default to 0, so pass that for their models.
    """
    steps, offset = rules.some_numbers("strides", strides), checks.number("offset", offset, 0, 1)

    def spread(name: str, values: Numbers | Sequence[Numbers]) -> list[list[float]]:
        one_list = checks.is_list(values) and len(values) == 1 and checks.is_list(values[0])
        return rules.lists_per_layer(name, values[0] if one_list else values, len(steps))

    layers = [
        rules.layer(
            rules.tall_shapes(sides, ratios, by_ratio=False), **grid, step=step, offset_x=offset, offset_y=offset
        )
        for step, sides, ratios, grid in zip(
            steps,
            spread("sizes", sizes),
            spread("aspect_ratios", aspect_ratios),
            rules.grids(feature_maps, steps, len(steps)),
            strict=True,
        )
    ]
    return PriorBox(image_size, layers, format="xyxy", normalized=False, coder=Coder(1, background=None))
