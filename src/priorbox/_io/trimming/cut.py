"""Where a network ends and its tail begins."""

from collections.abc import Callable, Sequence
from typing import Any

from onnx import NodeProto, helper

from .graph import Arrays, Graph, Shapes

# What a tail does to a map before it flattens it. A cut goes before these.
_ONLY_PASSING_ON = (
    "Concat", "Split", "Slice", "Sigmoid", "Transpose", "Reshape", "Cast", "Identity", "QuantizeLinear",
    "DequantizeLinear",
)  # fmt: skip
_IN_INTEGERS = ("QLinearConv", "QLinearConcat", "QLinearSigmoid")


def _with_its_rounding(graph: Graph, name: str) -> str:
    """A runtime works in integers only where a node's result is quantised, so those two nodes stay."""
    quantised = {node.output[0] for node in graph.nodes if node.op_type == "QuantizeLinear" and node.input[0] == name}
    return next((n.output[0] for n in graph.nodes if n.op_type == "DequantizeLinear" and n.input[0] in quantised), name)


def find_maps(
    graph: Graph, outputs: Sequence[str], shapes: Shapes, grids: Sequence[tuple[int, int]]
) -> list[dict[str, str]]:
    """For each grid, the last tensors of that size on the way to the outputs, each with the node that computes it."""
    levels: list[dict[str, str]] = [{} for _ in grids]
    seen, waiting = set(), list(outputs[::-1])
    from_image = {name for name in shapes if name not in graph.makers}
    for each in graph.nodes:
        if each.op_type not in ("Shape", "Size") and from_image.intersection(each.input):
            from_image.update(filter(None, each.output))
    while waiting:
        name = waiting.pop()
        if name in seen or name not in from_image or name not in graph.makers:
            continue
        seen.add(name)
        node, shape = graph.makers[name], shapes.get(name, ())
        if node.op_type in _IN_INTEGERS:
            raise ValueError("it is quantised in the QOperator format; trim the float model, or quantise it as QDQ")
        if len(shape) == 4 and shape[2:] in grids and node.op_type not in _ONLY_PASSING_ON:
            levels[grids.index(shape[2:])][_with_its_rounding(graph, name)] = node.name or name
        else:
            waiting += node.input[::-1]
    counts = [len(maps) for maps in levels]
    if not all(counts) or len(set(counts)) > 1:
        found = ", ".join(
            f"{count} of {rows} x {columns}" for count, (rows, columns) in zip(counts, grids, strict=True)
        )
        raise ValueError(f"its head does not end in the same number of maps on each grid of the priors, but in {found}")
    return levels


class Tail:
    """The nodes after the cut. They run without their quantisation, which may have rounded every score to 0."""

    def __init__(self, graph: Graph, outputs: Sequence[str], inputs: Arrays, maps: Arrays) -> None:
        self._graph, self._inputs = graph, inputs
        self._nodes = graph.nodes_for(outputs, maps)
        from_maps, exact = set(maps), []
        for node in self._nodes:
            if from_maps.intersection(node.input):
                from_maps.update(filter(None, node.output))
            only_rounds = node.op_type in ("QuantizeLinear", "DequantizeLinear") and node.input[0] in from_maps
            exact.append(helper.make_node("Identity", node.input[:1], node.output) if only_rounds else node)
        self._nodes = [node for node in self._nodes if from_maps.intersection(node.output)]
        self.is_quantised = any(node.op_type == "QuantizeLinear" for node in self._nodes)
        self._run: Callable[[Arrays], list[Any]] = graph.runner(exact, outputs, {**inputs, **maps})

    def __call__(self, maps: Arrays) -> list[Any]:
        return self._run({**self._inputs, **maps})

    def thresholds(self) -> tuple[list[float], list[float]]:
        """Those that it may hold overlaps against, and those that it may hold scores against."""

        def fractions(nodes: Sequence[NodeProto], place: int) -> list[float]:
            values = [self._graph.constant(node.input[place]) for node in nodes if len(node.input) > place]
            return [round(v.item(), 6) for v in values if v is not None and v.size == 1 and 0 < v.item() < 1]

        nms = [node for node in self._nodes if node.op_type == "NonMaxSuppression"]
        comparisons = [node for node in self._nodes if node.op_type.startswith(("Greater", "Less"))]
        overlaps = fractions(nms, 3) or fractions(comparisons[1:], 1)
        return overlaps, fractions(nms, 4) + fractions(comparisons[:1], 1)
