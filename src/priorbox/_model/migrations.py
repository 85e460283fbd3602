"""What files of earlier versions said in another way."""

from typing import Any

from .coder import ASSIGNERS

_CODES = {words: code for code, words in ASSIGNERS.items()} | {
    "ATSS on anchors that its export leaves out": "atss",
    "ATSS with a distribution loss": "atss",
}


def coder_fields(saved: dict[str, Any]) -> dict[str, Any]:
    """Version 2 named the assigner in a sentence, and gave YuNet's the name of YOLOX's."""
    if not isinstance(words := saved.get("assigner"), str):
        return saved
    is_yunets = words == "SimOTA" and saved.get("objectness") == "root"
    return saved | {"assigner": "mmdet_simota" if is_yunets else _CODES.get(words, "other")}
