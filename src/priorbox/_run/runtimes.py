"""An adapter for each runtime. It gives a function from named inputs to a list of outputs, for any threads."""

import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from .._checks import needs_extra, within
from .._io.models import naming, read_model
from .._io.models.folders import graph_in
from .._io.models.onnx_model import is_session

Feed = Mapping[str, Any]
Run = Callable[[Feed], list[Any]]
_MOST_LITERT_THREADS = 4  # It would use only one. Small models gain little from more than these.


def _pooled(make: Callable[[], Run]) -> Run:
    """For a runtime whose object serves one thread at a time. There are as many as have ever run at once."""
    idle = [make()]

    def run(feed: Feed) -> list[Any]:
        try:
            own = idle.pop()
        except IndexError:
            own = make()
        outputs = own(feed)
        idle.append(own)
        return outputs

    return run


def _new_session(onnxruntime: Any, model: Any) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Many models come with dozens of harmless warnings.
    source = str(model) if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def _run_session(session: Any, feed: Feed) -> list[Any]:
    return list(session.run(None, feed))


def _litert(litert: Any, path: Path) -> Run:
    def make() -> Run:
        interpreter = litert.Interpreter(str(path), num_threads=min(os.cpu_count() or 1, _MOST_LITERT_THREADS))
        inputs = {port["name"]: port["index"] for port in interpreter.get_input_details()}
        outputs, shapes = [port["index"] for port in interpreter.get_output_details()], dict[str, Any]()

        def run(feed: Feed) -> list[Any]:
            if shapes != (wanted := {name: array.shape for name, array in feed.items()}):
                for name, shape in wanted.items():
                    interpreter.resize_tensor_input(inputs[name], shape)
                interpreter.allocate_tensors()
                shapes.update(wanted)
            for name, array in feed.items():
                interpreter.set_tensor(inputs[name], array)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in outputs]

        return run

    return _pooled(make)


def _openvino(openvino: Any, path: Path) -> Run:
    # On some CPUs it would work in bfloat16, which moves boxes by pixels.
    compiled = openvino.Core().compile_model(str(path), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    names = [port.get_node().get_friendly_name() for port in compiled.inputs]

    def make() -> Run:
        request = compiled.create_infer_request()
        return lambda feed: list(request.infer([feed[name] for name in names], share_inputs=True).values())

    return _pooled(make)


def _ncnn(ncnn: Any, path: Path) -> Run:
    net, weights = ncnn.Net(), path.with_suffix(".bin")
    net.opt.use_vulkan_compute = False
    if not weights.is_file() or net.load_param(str(path)) or net.load_model(str(weights)):
        raise ValueError("its .param or .bin file is missing or damaged")

    def run(feed: Feed) -> list[Any]:
        with net.create_extractor() as extractor:
            for name, array in feed.items():
                extractor.input(name, ncnn.Mat(array[0]))
            results = [extractor.extract(name) for name in sorted(net.output_names())]
            if any(failure for failure, _ in results):
                raise ValueError("one of its layers failed")
            return [tensor.numpy()[None].copy() for _, tensor in results]

    return run


class Runtime(NamedTuple):
    name: str
    extra: str
    module: str
    adapter: Callable[[Any, Any], Any]  # It gives a `Run`, or a session of ONNX Runtime.


_ONNX_RUNTIME = Runtime("ONNX Runtime", "detect", "onnxruntime", _new_session)
_BY_SUFFIX = {
    ".onnx": _ONNX_RUNTIME,
    ".tflite": Runtime("LiteRT", "litert", "ai_edge_litert.interpreter", _litert),
    ".xml": Runtime("OpenVINO", "openvino", "openvino", _openvino),
    ".param": Runtime("NCNN", "ncnn", "ncnn", _ncnn),
}


def _without_telemetry(module: str) -> Any:
    """OpenVINO reports each import of itself, unless it cannot import the package that does so."""
    modules: dict[str, Any] = sys.modules
    is_hidden = modules.setdefault("openvino_telemetry", None) is None
    try:
        return import_module(module)
    finally:
        if is_hidden:
            modules.pop("openvino_telemetry", None)


class Network:
    """A model in its runtime.

    `described_by` is what its description is quickest read from: importing `onnx` can take longer than all the rest.
    """

    def __init__(self, model: Any) -> None:
        self._runtime, loaded = _ONNX_RUNTIME, model
        if is_path := isinstance(model, (str, os.PathLike)):
            with within(model):
                loaded = graph_in(Path(model))
            self._runtime = _BY_SUFFIX.get(loaded.suffix.lower(), _ONNX_RUNTIME)
        if not is_session(model):
            with needs_extra(self._runtime.extra, f"running a model with {self._runtime.name}"):
                module = _without_telemetry(self._runtime.module)
            try:
                loaded = self._runtime.adapter(module, loaded)
            except Exception as error:  # Each runtime has classes of its own.
                with naming(model):
                    read_model(model)  # If the file is missing or damaged, this says so more clearly.
                    raise ValueError(f"{self._runtime.name} cannot load the model: {error}") from None
        self._run: Run = partial(_run_session, loaded) if is_session(loaded) else loaded
        self.described_by = loaded if is_path and is_session(loaded) else model

    def run(self, feed: Feed) -> list[Any]:
        try:
            return self._run(feed)
        except MemoryError:
            raise
        except Exception as error:
            shapes = " and ".join(str(array.shape) for array in feed.values())
            raise ValueError(f"{self._runtime.name} cannot run the model on {shapes}: {error}") from None
