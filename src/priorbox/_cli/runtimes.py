"""The runtimes that `detect` runs a model with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, cast

from priorbox._checks import needs_extra


class Runtime(NamedTuple):
    run: Callable[[Any], list[Any]]
    batch: int
    takes_any_size: bool


@contextmanager
def _plain_errors(runtime: str) -> Iterator[None]:
    """Each runtime has classes of its own for a model that it cannot run."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{runtime} cannot run the model: {error}") from None


def _onnx_runtime(path: str) -> Runtime:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Many models come with dozens of harmless warnings.
    with _plain_errors("ONNX Runtime"):
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    image = next(port for port in session.get_inputs() if len(port.shape) == 4)

    def run(images: Any) -> list[Any]:
        with _plain_errors("ONNX Runtime"):
            return list(session.run(None, {image.name: images}))

    is_fixed = [isinstance(side, int) and side > 0 for side in image.shape]
    return Runtime(run, image.shape[0] if is_fixed[0] else 1, not is_fixed[2])


def _litert(path: str) -> Runtime:
    from ai_edge_litert.interpreter import Interpreter

    with _plain_errors("LiteRT"):
        model = cast(Any, Interpreter)(path)  # It has no annotations.
        model.allocate_tensors()
    image = model.get_input_details()[0]

    def run(images: Any) -> list[Any]:
        with _plain_errors("LiteRT"):
            model.set_tensor(image["index"], images)
            model.invoke()
        return [model.get_tensor(port["index"]) for port in model.get_output_details()]

    return Runtime(run, int(image["shape"][0]), False)


_RUNTIMES = {".onnx": ("detect", "onnxruntime", _onnx_runtime), ".tflite": ("litert", "ai_edge_litert", _litert)}


def require_runtime(path: str) -> None:
    """Its extra includes the others that `detect` needs, so it is the one to ask for first."""
    if (suffix := Path(path).suffix.lower()) in _RUNTIMES:
        extra, package, _ = _RUNTIMES[suffix]
        with needs_extra(extra, f"running a {suffix} file"):
            import_module(package)


def runtime_for(path: str) -> Runtime:
    if (suffix := Path(path).suffix.lower()) not in _RUNTIMES:
        raise ValueError(f"{path}: detect runs .onnx and .tflite models")
    return _RUNTIMES[suffix][2](path)
