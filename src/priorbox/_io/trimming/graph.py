"""An ONNX graph that can be cut, changed and run in parts. Its large weights are held once, as arrays."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Arrays = Mapping[str, NDArray[Any]]
Shapes = Mapping[str, tuple[int, ...]]
_LARGE = 2**14  # Values.
_TYPES_THAT_CAN_BE_FED = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT8, TensorProto.UINT8)


class CannotRun(ValueError):
    """ONNX Runtime's own words."""


def _inputs_of(node: NodeProto) -> Iterator[str]:
    """A branch or a loop also reads tensors that it does not list."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _inputs_of(inner)


def declared(name: str, dtype: Any, shape: Sequence[int | str | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


class Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._bare = onnx.ModelProto(**{f.name: value for f, value in model.ListFields() if f.name != "graph"})
        self._bare.graph.name = model.graph.name or "model"
        self._bare.ir_version = max(model.ir_version, 4)  # Before it, each weight had to be listed as an input.
        self._large: dict[str, NDArray[Any]] = {}
        self._small: dict[str, TensorProto] = {}
        self.nodes: list[NodeProto] = []
        for tensor in model.graph.initializer:
            self._keep(tensor.name, tensor)
        for node in model.graph.node:
            if node.op_type == "Constant" and [attribute.name for attribute in node.attribute] == ["value"]:
                self._keep(node.output[0], node.attribute[0].t)
            else:
                self.nodes.append(NodeProto.FromString(node.SerializeToString()))  # A reference would keep the model.
        self.makers = {name: node for node in self.nodes for name in node.output if name}

    def _keep(self, name: str, tensor: TensorProto) -> None:
        if prod(tensor.dims) >= _LARGE and tensor.data_type in _TYPES_THAT_CAN_BE_FED:
            self._large[name] = numpy_helper.to_array(tensor)
        else:
            self._small[name] = TensorProto.FromString(tensor.SerializeToString())
            self._small[name].name = name

    def constant(self, name: str) -> NDArray[Any] | None:
        return numpy_helper.to_array(self._small[name]) if name in self._small else self._large.get(name)

    def _new_name(self) -> str:
        number = len(self._small) + len(self.makers)
        while (name := f"priorbox_{number}") in self._small or name in self.makers:
            number += 1
        return name

    def add_constant(self, values: Sequence[int]) -> str:
        name = self._new_name()
        self._small[name] = numpy_helper.from_array(np.array(values, np.int64), name)
        return name

    def add_node(self, op_type: str, *inputs: str, before: NodeProto) -> str:
        name = self._new_name()
        self.makers[name] = helper.make_node(op_type, inputs, [name], name)
        self.nodes.insert(next(k for k, node in enumerate(self.nodes) if node is before), self.makers[name])
        return name

    def nodes_for(self, wanted: Sequence[str], given: Collection[str] = ()) -> list[NodeProto]:
        """Those that make the `wanted` tensors from the `given` ones and the graph's inputs, in their order."""
        needed, waiting = set(), list(wanted)
        while waiting:
            if (name := waiting.pop()) not in needed and name not in given and name in self.makers:
                needed.add(name)
                waiting += _inputs_of(self.makers[name])
        return [node for node in self.nodes if needed.intersection(node.output)]

    def _assembled(self, nodes: Sequence[NodeProto]) -> tuple[onnx.ModelProto, list[str]]:
        """A model of these nodes without its large weights, and all the tensors that they read."""
        model, read = onnx.ModelProto(), list(dict.fromkeys(name for node in nodes for name in _inputs_of(node)))
        model.CopyFrom(self._bare)
        model.graph.node.extend(nodes)
        model.graph.initializer.extend(self._small[name] for name in read if name in self._small)
        return model, read

    def runner(self, nodes: Sequence[NodeProto], wanted: Sequence[str], like: Arrays) -> Callable[[Arrays], list[Any]]:
        """A function from inputs of the same types as `like` to the `wanted` tensors."""
        model, read = self._assembled(nodes)
        weights = {name: self._large[name] for name in read if name in self._large}
        fed = [name for name in like if name in read or name in wanted]
        model.graph.input.extend(declared(name, like[name].dtype, [None] * like[name].ndim) for name in fed)
        model.graph.input.extend(declared(name, array.dtype, array.shape) for name, array in weights.items())
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in wanted)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.enable_cpu_mem_arena = 4, False
        # Fusing would round each graph differently. And this order reads a shape at once, so its tensor can go.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
        sessions: list[Any] = []

        def run(inputs: Arrays) -> list[Any]:
            try:
                if not sessions:
                    source = model.SerializeToString()
                    sessions.append(onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"]))
                return list(sessions[0].run(None, weights | {name: inputs[name] for name in fed}))
            except MemoryError:
                raise
            except Exception as error:  # Its classes have no other in common.
                raise CannotRun(f"ONNX Runtime cannot run it: {' '.join(str(error).split())}") from None

        return run

    def run(self, wanted: Sequence[str], inputs: Arrays) -> tuple[list[Any], Shapes]:
        """The `wanted` tensors, and the shape of each tensor on the way to them."""
        nodes = self.nodes_for(wanted)
        makes_list = ("SplitToSequence", "SequenceConstruct", "SequenceEmpty", "SequenceInsert")
        names = [name for node in nodes for name in node.output if name and node.op_type not in makes_list]
        probes = [helper.make_node("Shape", [name], [f"shape of {name}"]) for name in names]
        results = self.runner([*nodes, *probes], [*wanted, *(probe.output[0] for probe in probes)], inputs)(inputs)
        shapes = {name: tuple(shape.tolist()) for name, shape in zip(names, results[len(wanted) :], strict=True)}
        return results[: len(wanted)], shapes | {name: array.shape for name, array in inputs.items()}

    def into_model(self, image: onnx.ValueInfoProto, outputs: Sequence[onnx.ValueInfoProto]) -> onnx.ModelProto:
        """It takes the weights with it, so this graph is then spent."""
        model, read = self._assembled(self.nodes_for([output.name for output in outputs]))
        model.graph.input.append(image)
        model.graph.output.extend(outputs)
        for name in read:
            if name in self._large:
                model.graph.initializer.append(numpy_helper.from_array(self._large.pop(name), name))
        return model
