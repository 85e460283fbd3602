"""Darknet's .cfg."""

from pathlib import Path
from typing import NamedTuple

from ... import _checks as checks
from ... import frameworks
from ..._builders.rules import Maps
from ..._model.priors import PriorBox
from ..files import MAX_CONFIG_BYTES, read_text
from .settings import require_width, sort_out

_SHRINKING = ("convolutional", "conv", "maxpool", "max", "local_avgpool", "reorg", "reorg3d")
_SAME_SIZE = ("shortcut", "sam", "dropout", "batchnorm", "activation", "yolo")
_HONOURED = ("mask", "anchors", "classes", "num", "scale_x_y", "new_coords", "nms_kind", "beta_nms")
# These are for training, or for tracking.
_NO_EFFECT = (
    *("jitter", "ignore_thresh", "truth_thresh", "random", "iou_thresh", "cls_normalizer"),
    *("iou_normalizer", "obj_normalizer", "delta_normalizer", "iou_loss", "max_delta", "resize", "max", "focal_loss"),
    *("label_smooth_eps", "counters_per_class", "objectness_smooth", "iou_thresh_kind", "show_details", "stopbackward"),
    *("uc_normalizer", "embedding_layer", "track_history_size", "track_ciou_norm", "sim_thresh", "dets_for_track"),
    "dets_for_show",
)
_FOR_REGION = (
    "give its anchors times 32 to frameworks.darknet(size, anchors=[...], strides=[32]), which reads the rows that "
    "OpenCV returns for it as the export 'opencv'"
)


class _Section(NamedTuple):
    kind: str
    line: int
    options: dict[str, str]

    def __str__(self) -> str:
        return f"[{self.kind}] at line {self.line}"

    def numbers(self, key: str, default: str | None = None) -> list[float]:
        text = self.options.get(key, default)
        if text is None:
            raise ValueError(f"{self} has no {key}")
        try:
            return [checks.signed(key, float(word)) for word in text.rstrip(",").split(",")]
        except ValueError:
            raise ValueError(f"{self}: {key} must be numbers with commas between, got {checks.shown(text)}") from None

    def whole(self, key: str, default: int | None = None, low: int = 1) -> int:
        return checks.integer(f"{key} in {self}", self.numbers(key, None if default is None else str(default))[0], low)


def _sections(text: str) -> list[_Section]:
    sections: list[_Section] = []
    for number, whole_line in enumerate(text.lower().splitlines(), 1):
        line = "".join(whole_line.partition("#")[0].partition(";")[0].split())
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            sections.append(_Section(line[1:-1], number, {}))
        elif line and not (equals and sections):
            raise ValueError(f"line {number}: expected [section] or key=value, got {checks.shown(whole_line)}")
        elif line:
            sections[-1].options.setdefault(key, value)  # Darknet takes the first.
    if not sections or sections[0].kind not in ("net", "network"):
        raise ValueError("a Darknet config starts with [net]")
    return sections


def _stride_after(layer: _Section, strides: list[float]) -> float:
    """`strides` has that of the input, then one for each earlier layer."""
    if layer.kind in _SHRINKING:
        unpadded = layer.kind.startswith("conv") and layer.whole("size", 1) > 1 and not layer.whole("pad", 0, 0)
        if (unpadded and "padding" not in layer.options) or {"stride_x", "stride_y", "reverse"} & layer.options.keys():
            raise ValueError(f"the size after {layer} is unknown; give its anchors to frameworks.darknet")
        return strides[-1] * layer.whole("stride", 1)
    if layer.kind == "upsample":
        return strides[-1] / layer.whole("stride", 2)
    if layer.kind in ("route", "scale_channels"):
        source = int(layer.numbers("layers" if layer.kind == "route" else "from")[0])
        if not -len(strides) < source < len(strides) - 1:
            raise ValueError(f"{layer} names the layer {source}, which is not before it")
        return strides[source if source < 0 else source + 1]
    if layer.kind == "region":
        raise ValueError(f"{layer} is YOLOv2's head, which is not read; {_FOR_REGION}")
    if layer.kind not in (*_SAME_SIZE, "avgpool"):  # Only squeeze-and-excitation pools, and scale_channels undoes it.
        raise ValueError(f"{layer} is not supported; only [yolo] heads are, behind layers of known stride")
    return strides[-1]


def _anchors(head: _Section, before: _Section) -> list[float]:
    sort_out(head, head.options, _HONOURED + _NO_EFFECT)
    sides = head.numbers("anchors")
    if len(sides) != 2 * head.whole("num", 1):
        raise ValueError(
            f"{head} has {len(sides)} numbers in anchors, but num={head.whole('num', 1)} needs two for each"
        )
    listed = head.numbers("mask") if "mask" in head.options else range(len(sides) // 2)
    mask = [checks.integer(f"mask in {head}", k, 0, len(sides) // 2 - 1) for k in listed]
    if "filters" in before.options:
        require_width(before, before.whole("filters"), len(mask), 5 + head.whole("classes", 20))
    return [side for k in mask for side in sides[2 * k : 2 * k + 2]]


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    net, *layers = _sections(read_text(path, MAX_CONFIG_BYTES))
    strides = [1.0]
    for layer in layers:
        strides.append(_stride_after(layer, strides))
    heads = [k for k, layer in enumerate(layers) if layer.kind == "yolo"]
    if len({layers[k].whole("new_coords", 0, 0) for k in heads}) != 1:
        raise ValueError("there is no [yolo] section, or they differ in new_coords")
    priors = frameworks.darknet(
        image_size or (net.whole("height"), net.whole("width")),
        anchors=[_anchors(layers[k], layers[k - 1]) for k in heads],
        strides=[strides[k + 1] for k in heads],
        feature_maps=feature_maps,
        scale_x_y=gains if len(set(gains := [layers[k].numbers("scale_x_y", "1")[0] for k in heads])) > 1 else gains[0],
        new_coords=bool(layers[heads[0]].whole("new_coords", 0, 0)),
        nms_kind=layers[heads[-1]].options.get("nms_kind", "default"),  # Darknet goes by its last head.
        beta_nms=layers[heads[-1]].numbers("beta_nms", "0.6")[0],
    ).replace(num_classes=layers[heads[-1]].whole("classes", 20))
    if net.whole("letter_box", 0, 0):
        return priors.replace(detect_options=priors.detect_options | {"letterbox": "center_truncated"})
    return priors
