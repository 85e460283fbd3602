"""Freeing a network from the input size that it was exported at, and fixing it at another.

Convolutions work at any size. What ties a network are the constant shapes of its reshapes, as in attention. So each
axis of each tensor is followed through the graph, as the sides of the image that it grows with: "", "h", "w" or "hw".
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from onnx import NodeProto, helper

from .graph import Graph, Shapes

Growth = list[str]
_RESHAPING = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
_SHAPE_INPUT = {"Reshape": 1, "Resize": 3}


def _groups(before: Sequence[int], after: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
    """The runs of axes before and after a reshape that hold the same values."""
    old, new = ([axis for axis, side in enumerate(shape) if side > 1] for shape in (before, after))
    while old and new:
        sources, targets = [old.pop(0)], [new.pop(0)]
        old_size, new_size = before[sources[0]], after[targets[0]]
        while old_size != new_size:
            if old_size < new_size:
                sources.append(old.pop(0))
                old_size *= before[sources[-1]]
            else:
                targets.append(new.pop(0))
                new_size *= after[targets[-1]]
        yield sources, targets


def _reshaped(growth: Growth, before: Sequence[int], after: Sequence[int], size: Sequence[int]) -> Growth:
    result = [""] * len(after)
    for sources, targets in _groups(before, after):
        sides = "".join(growth[axis] for axis in sources)
        # A map's cells become its rows and columns again. A split into the first axis only makes areas of them.
        is_map = len(targets) > 1 and targets[-2] > 0 and after[targets[-2]] * size[1] == after[targets[-1]] * size[0]
        if sides == "hw" and is_map:
            result[targets[-2]], result[targets[-1]] = "h", "w"
        else:
            result[max(targets[::-1], key=lambda axis: after[axis] * (axis > 0))] = sides
    return result


def _broadcast(growths: Sequence[Growth]) -> Growth:
    return [max(sides, key=len) for sides in zip_longest(*(growth[::-1] for growth in growths), fillvalue="")][::-1]


def _growth_after(
    node: NodeProto, inputs: Sequence[Growth], shapes: Shapes, output: str, size: Sequence[int]
) -> Growth:
    before, after = shapes.get(node.input[0], ()), shapes[output]
    if node.op_type in _RESHAPING:
        return _reshaped(inputs[0], before, after, size) if inputs[0] else []
    if node.op_type == "Transpose":
        order = next((helper.get_attribute_value(a) for a in node.attribute), range(len(before))[::-1])
        return [inputs[0][axis] for axis in order]
    if node.op_type.startswith("MatMul"):
        left, right = (["", "", *growth] for growth in inputs[:2])
        inputs = [[*left[:-1], ""], [*right[:-2], "", right[-1]]]
    growth = _broadcast([[""] * len(after), *inputs])[-len(after) :]
    return [sides * (side > 1) for sides, side in zip(growth, after, strict=False)]


def _following(graph: Graph, node: NodeProto, growth: Growth, shapes: Shapes, image: str, open_batch: bool) -> str:
    """A tensor with the node's shape, in which each axis grows as the side of the image that it follows."""
    shape, original = shapes[node.output[0]], shapes[image]
    if sum(map(bool, growth)) == 1 and node.op_type == "Reshape" and not open_batch:
        return graph.add_constant([-1 if sides else side for sides, side in zip(growth, shape, strict=True)])
    # An axis that does not grow follows the image's channels, which do not either.
    followed = [{"h": 2, "w": 3}.get(sides, 1) for sides in growth]
    followed[0] = 0 if open_batch else followed[0]
    factors = [-1 if sides == "hw" else side for sides, side in zip(growth, shape, strict=True)]
    sides = graph.add_node(
        "Gather", graph.add_node("Shape", image, before=node), graph.add_constant(followed), before=node
    )
    scaled = graph.add_node("Mul", sides, graph.add_constant(factors), before=node)
    return graph.add_node("Div", scaled, graph.add_constant([original[axis] for axis in followed]), before=node)


def _takes_a_shape(node: NodeProto) -> bool:
    return node.op_type in _SHAPE_INPUT and any(node.input[_SHAPE_INPUT[node.op_type] :])


def open_size(graph: Graph, outputs: Sequence[str], shapes: Shapes, image: str, open_batch: bool) -> None:
    growths = {image: ["", "", "h", "w"]}
    for node in graph.nodes_for(outputs):
        inputs = [growths.get(name, []) for name in node.input]
        if node.op_type in ("Shape", "Size") or not any(map(any, inputs)):
            continue
        for name in filter(shapes.get, node.output):
            growths[name] = _growth_after(node, inputs, shapes, name, shapes[image][2:])
        if _takes_a_shape(node) and any(growth := growths.get(node.output[0], [])):
            node.input[_SHAPE_INPUT[node.op_type]] = _following(graph, node, growth, shapes, image, open_batch)


def fix_size(graph: Graph, outputs: Sequence[str], shapes: Shapes) -> None:
    """At the size that `shapes` are of. Compilers want each shape as a constant."""
    for node in filter(_takes_a_shape, graph.nodes_for(outputs)):
        if graph.constant(node.input[_SHAPE_INPUT[node.op_type]]) is None:
            node.input[_SHAPE_INPUT[node.op_type]] = graph.add_constant(shapes[node.output[0]])
