"""The DetectionOutput layer, which says how the head is read in Caffe and in OpenVINO."""

from dataclasses import replace
from typing import Any

from ..._api import checks
from ..._api.priors import PriorBox


def with_coder(priors: PriorBox, code_type: object, variance_in_target: Any, background: Any) -> PriorBox:
    if not str(code_type).upper().endswith("CENTER_SIZE") and code_type != 2:
        raise ValueError(f"the code_type {code_type} is not supported; only CENTER_SIZE is")
    column = checks.integer("background_label_id", background, -1)
    coder = replace(priors.coder, background=None if column < 0 else column)
    if checks.flag("variance_encoded_in_target", variance_in_target):
        coder = replace(coder, variances=(1, 1, 1, 1))
    return priors.replace(coder=coder)
