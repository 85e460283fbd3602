"""The parts of a head that are given by name, and their binding."""

from math import prod
from typing import Any

from numpy import ndarray

from .._arrays import FLOAT16, FLOAT32
from .._layout import Misfit, Shape, Why
from .._model.exports import parts_struct
from .._model.misfits import explain_misfit
from .._model.options import detect_request
from .._model.priors import PriorBox, require_priors
from .bound_head import BoundHead, read_shapes
from .quantized import Quantized, array_of, gather, stored, with_array

# For each part: its name, whether it came as a list of maps, and the shapes of its arrays.
Signature = tuple[tuple[str, bool, tuple[Shape, ...]], ...]


def _is_maps(priors: PriorBox, value: Any) -> bool:
    """A list of arrays is one for each layer, unless they all have a row for every prior, as images do."""
    if not (isinstance(value, (list, tuple)) and value):
        return False
    first, last = (getattr(array_of(entry), "shape", None) for entry in (value[0], value[-1]))
    if first is None or last is None or first != last:
        return first is not None and last is not None
    is_one_a_layer = len(value) == len(require_priors(priors).layers)
    if is_one_a_layer and (len(value) == 1 or len(first) > 3):
        return True
    return len(first) > 1 and len(priors) not in tuple(first)[:2]


def _rank(priors: PriorBox, offsets: Any) -> int:
    if _is_maps(priors, offsets):
        return 3
    array = array_of(offsets)
    return len(array.shape if hasattr(array, "shape") else stored("offsets", array).shape)


def joined_axes(priors: PriorBox, value: Any) -> Shape:
    """The axes before the rows, if there are several. They are read as one, for the images."""
    shape = tuple(getattr(array_of(value), "shape", ()))
    return shape[:-2] if len(shape) > 3 and shape[-2] == len(require_priors(priors)) else ()


def _joined(priors: PriorBox, name: str, value: Any, offsets: Any) -> Any:
    """One array as (images, rows, columns) or with fewer axes. Keypoints can have one axis more than the offsets."""
    output = value if type(value) is Quantized else stored(name, value)
    array = given = array_of(output)
    if name == "keypoints" and array.ndim == _rank(priors, offsets) + 1 and array.shape[-1] in (2, 3):
        array = array.reshape(*array.shape[:-2], array.shape[-2] * array.shape[-1])
    if first_axes := joined_axes(priors, array):
        array = array.reshape(prod(first_axes), *array.shape[-2:])
    return output if array is given else with_array(output, array)


def gather_parts(priors: PriorBox, parts: dict[str, Any]) -> tuple[list[Any], Signature, bool]:
    """Their arrays as the kernels read them, their signature, and whether any is on a device."""
    outputs: list[Any] = []
    signature: Signature = ()
    on_device = False
    for name, value in parts.items():
        array = value.array if type(value) is Quantized else value
        is_ready = type(array) is ndarray and (array.dtype is FLOAT32 or array.dtype is FLOAT16 or array is not value)
        if is_ready and array.ndim < 4 and name != "keypoints":
            outputs.append(value)
            signature += ((name, False, (array.shape,)),)
            continue
        listed = _is_maps(priors, value)
        shapes, is_away = gather(name, value if listed else [_joined(priors, name, value, parts["offsets"])], outputs)
        signature, on_device = (*signature, (name, listed, shapes)), on_device or is_away
    return outputs, signature, on_device


def bind_parts(
    priors: PriorBox, signature: Signature, images: int, layout: Any, options: tuple[tuple[str, Any], ...]
) -> BoundHead:
    request, names = detect_request(dict(options)), [name for name, _, _ in signature]
    if "scores" in names and "objectness" not in names and priors.coder.objectness:
        raise ValueError("this head's scores go with an objectness; pass objectness=, or its outputs to Postprocessor")
    # `detect` takes what follows a box as its keypoints, and `decode` passes it over.
    after_box = "keypoints" if "scores" in names else "unused"
    export = parts_struct(priors, [["offsets", after_box], *([name] for name in names[1:])], layout)
    listed = bytes(is_list or (len(priors.layers) == 1 and len(own[0]) > 3) for _, is_list, own in signature)
    try:
        for number, (_, _, own) in enumerate(signature):
            if listed[number] and len(own) != len(priors.layers):
                raise Misfit(Why.WRONG_COUNT, number)
        reading = read_shapes(priors, export, request, [s for _, _, own in signature for s in own], images, listed)
    except Misfit as misfit:
        name, _, own = signature[misfit.number]
        problem = explain_misfit(misfit, priors, export, own, images, name)
        if name == after_box and misfit.why == Why.WRONG_COLUMNS and not misfit.columns % (2 + priors.coder.visibility):
            problem = "offsets has columns after the box and so holds keypoints; leave keypoints= out"
        raise ValueError(problem) from None
    return BoundHead(priors, export, request, reading)
