"""What files of earlier versions said in another way."""

from typing import Any

from .._rules import ASSIGNERS
from .outputs import Outputs

_CODES = {training.words: code for code, training in ASSIGNERS.items()} | {
    "ATSS on anchors that its export leaves out": "atss",
    "ATSS with a distribution loss": "atss",
}


def coder_fields(saved: dict[str, Any]) -> dict[str, Any]:
    """Version 2 named the assigner in a sentence, and gave YuNet's the name of YOLOX's."""
    if not isinstance(words := saved.get("assigner"), str):
        return saved
    is_yunets = words == "SimOTA" and saved.get("objectness") == "root"
    return saved | {"assigner": "mmdet_simota" if is_yunets else _CODES.get(words, "other")}


def assigner(coder: dict[str, Any], recipe: Any) -> dict[str, Any]:
    """Version 3 gave YOLO26's heads for pose and for masks the rule of its plain head."""
    if isinstance(recipe, dict) and recipe.get("builder") == "yolo26" and coder.get("assigner") == "task_aligned":
        for part in "keypoints", "masks":
            if recipe.get(part):
                return coder | {"assigner": f"task_aligned_{part}"}
    return coder


def export_name(name: str) -> str:
    return "probabilities" if name == "with_prototypes" else name.removesuffix("_with_prototypes")


def _passes_prototypes(name: str, export: Outputs) -> bool:
    has_extras = any(part == "extras" for columns in export.tensors for part, _ in columns or ())
    return name.endswith("with_prototypes") and export.tensors[-1] is None and has_extras


def exports(saved: dict[str, Outputs]) -> dict[str, Outputs]:
    """Version 2 passed prototypes over, and had a second export for outputs that came with them."""
    migrated = {name: export for name, export in saved.items() if not _passes_prototypes(name, export)}
    for name in saved.keys() - migrated.keys():
        export = saved[name]
        short = export_name(name)
        names = short in migrated and migrated[short].names
        first = export.tensors.index(None)
        migrated[short] = export.replace(
            tensors=[*export.tensors[:first], "prototypes", *export.tensors[first + 1 :]],
            names=[*names, "proto", "priors"][: len(export.tensors)] if names else None,
        )
    return migrated
