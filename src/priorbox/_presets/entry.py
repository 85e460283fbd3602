"""A published model, as data."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._model.coder import Coder
from .._model.inputs import Inputs
from .._model.layer import Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox


class Preset(NamedTuple):
    credit: str  # The project and model that it follows.
    builder: Callable[..., PriorBox]
    image_size: Size
    parameters: dict[str, Any]
    # Where they differ from the builder's:
    coder: Coder | None = None
    exports: dict[str, Outputs] | None = None
    detect_options: dict[str, Any] | None = None
    match_options: dict[str, Any] | None = None
    inputs: Inputs | None = None
    demo_threshold: float | None = None

    def build(self) -> PriorBox:
        priors = self.builder(self.image_size, **self.parameters)
        options = self.detect_options and priors.detect_options | self.detect_options
        return priors.replace(
            coder=self.coder,
            exports=self.exports,
            detect_options=options,
            match_options=self.match_options,
            inputs=self.inputs,
            demo_threshold=self.demo_threshold,
        )
