"""A description inside an ONNX file: the JSON of `to_dict()`, under one key of the model's metadata."""

import json
from typing import Any

from ... import _checks as checks
from ..._model.priors import PriorBox
from ..configs.saved import from_saved
from ..files import MAX_JSON_BYTES, MIB
from .model_file import ModelFile

KEY = "priorbox"


def _check_length(text: str) -> None:
    if len(text) > MAX_JSON_BYTES:
        raise ValueError(
            f"the description has {len(text):,} characters, above the limit of {MAX_JSON_BYTES // MIB} MiB"
        )


def stored_in(model: ModelFile) -> PriorBox | None:
    if not isinstance(text := model.metadata.get(KEY), str):
        return None
    with checks.within(f"its metadata {KEY!r}"):
        _check_length(text)
        return from_saved({"version": None} | checks.mapping("it", json.loads(text)))


def _text_of(priors: PriorBox) -> str:
    _check_length(text := json.dumps(priors.to_dict()))
    return text


def holds(proto: Any, priors: PriorBox) -> bool:
    return any(entry.key == KEY and entry.value == _text_of(priors) for entry in proto.metadata_props)


def store(proto: Any, priors: PriorBox) -> None:
    """In place of any earlier one."""
    entry = next((entry for entry in proto.metadata_props if entry.key == KEY), None)
    (entry or proto.metadata_props.add(key=KEY)).value = _text_of(priors)
