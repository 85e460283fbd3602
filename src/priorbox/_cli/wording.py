"""A model's description in words, for `info`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from priorbox import Coder, Inputs, Outputs, PriorBox

_NAMES_SHOWN = 12
_OBJECTNESS = {
    "root": "the root of each score times an objectness",
    "product_or_alone": "an objectness, times any scores",
}


def _numbers(values: Any) -> str:
    return ", ".join(f"{value:.6g}" for value in np.atleast_1d(values))


def _options(options: Mapping[str, Any]) -> str:
    words = {True: "yes", False: "no", None: "none"}
    shown = (
        words[v] if v is None or isinstance(v, bool) else v if isinstance(v, str) else _numbers(v)
        for v in options.values()
    )
    return "; ".join(f"{name} {value}" for name, value in zip(options, shown, strict=True)) or "not known"


def _coder(coder: Coder) -> Iterator[str]:
    if coder.form == "sides":
        yield "distances to the four sides" + (f", each in {coder.bins} bins" if coder.bins else "")
    else:
        yield f"variances {', '.join(f'{v:.4g}' for v in coder.variances)}"
        yield f"{'y' if coder.y_first else 'x'} first"
        yield f"{'squared' if coder.squared else 'exponential' if coder.exponential else 'linear'} sizes"
    if coder.gain:
        yield f"shifts through a sigmoid, times {_numbers(coder.gain)}"
    if coder.objectness:
        yield _OBJECTNESS.get(coder.objectness, "scores times an objectness")
    yield "no background column" if coder.background is None else f"background in column {coder.background}"


def _inputs(inputs: Inputs) -> Iterator[str]:
    yield (
        f"{(inputs.channels or 'unknown').upper()} channels"
        + {"nchw": " first", "nhwc": " last", None: ""}[inputs.layout]
    )
    yield inputs.dtype + (
        ", with scale {:.6g} and zero point {}".format(*inputs.quantization) if inputs.quantization else ""
    )
    steps = [f"divided by {1 / inputs.scale:.6g}"] if inputs.scale and inputs.scale != 1 else []
    steps += [f"less {_numbers(inputs.mean)}"] * (inputs.mean != 0) + [f"over {_numbers(inputs.std)}"] * (
        inputs.std != 1
    )
    yield f"pixels {', then '.join(steps) or 'as they are'}" if inputs.scale else "the pixels' scale is not known"
    yield f"{inputs.interpolation} resize" + ("" if inputs.pad is None else f", padded with {inputs.pad}")


def _export(export: Outputs) -> Iterator[str]:
    tensors = [
        " + ".join(f"{count} {part}" if count and count > 1 else part for part, count in columns)
        for columns in export.tensors
        if columns
    ]
    each = "finished detections: " if export.finished else "for each level: " if export.per_level else ""
    yield each + ", then ".join(f"[{tensor}]" for tensor in tensors)
    if export.decoded:
        unit = "fractions" if export.normalized else "the photo's pixels" if export.in_photo else "pixels"
        yield f"boxes decoded to {export.decoded} in {unit}"
    yield f"logits for a {export.activation}" if export.activation else "probabilities"
    if export.quantization:
        yield "quantised"


def usage_lines(priors: PriorBox) -> Iterator[str]:
    if priors.num_classes:
        names = [*(priors.names or ())[:_NAMES_SHOWN], *["..."] * (len(priors.names or ()) > _NAMES_SHOWN)]
        yield f"classes: {priors.num_classes}" + (f" ({', '.join(names)})" if names else "")
    yield f"input: {'; '.join(_inputs(priors.inputs)) if priors.inputs else 'not known'}"
    yield f"coder: {'; '.join(_coder(priors.coder))}"
    yield f"detect options: {_options(priors.detect_options)}"
    if priors.demo_threshold is not None:
        yield f"threshold of its demo, which `priorbox detect` starts from: {priors.demo_threshold:g}"
    yield f"match options: {_options(priors.match_options)}"
    for name, export in priors.exports.items():
        yield f"export {name}: {'; '.join(_export(export))}"
    if "op_inputs" in priors.exports:
        yield "The model holds its own post-processing: its outputs are finished detections."
