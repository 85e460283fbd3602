"""Other projects' results: the whole sets where PRIORBOX_TEST_DATA has them, and else our excerpts."""

import json
import os
from pathlib import Path

import numpy as np

import priorbox


def cases_in(name):
    return Path(os.environ.get("PRIORBOX_TEST_DATA") or Path(__file__).parent / "data").resolve() / name


def listed(name):
    return json.loads((cases_in(name) / "index.json").read_text())["cases"]


HEAD_CASES = {case["file"].removesuffix(".npz"): case for case in listed("heads")}
ASSIGN_CASES = listed("assign")


def head_case(name):
    """A case's priors, the model's outputs, and all its arrays."""
    case, saved = HEAD_CASES[name], dict(np.load(cases_in("heads") / f"{name}.npz"))
    preset = {"fcos": "torchvision_fcos", "yolov8_rknn": "yolov8"}.get(case["family"], case["family"])
    if preset == "darknet":
        priors = priorbox.preset(name.removeprefix("darknet_"))
    elif preset == "yolov8":
        priors = priorbox.frameworks.yolov8(
            640, keypoints=case.get("keypoint_shape", [0])[0], masks=case.get("mask_coefficients", 0)
        )
    else:
        priors = priorbox.preset(preset)
    return priors.resize(case["input_hw"]), [saved[f"out{k}"] for k in range(12) if f"out{k}" in saved], saved


def assign_case(name):
    """A case's priors, its match options, and each image's boxes, regions, valid size and matches."""
    case = ASSIGN_CASES[name]
    saved, given = dict(np.load(cases_in("assign") / case["file"])), case["options"]
    options = {"rule": "atss", "top_k": given.get("topk")}
    if "topk" not in given:
        names = {"threshold": "pos_iou_thr", "negative_threshold": "neg_iou_thr", "force_threshold": "min_pos_iou"}
        options = {ours: given[theirs] for ours, theirs in names.items()} | {"force": "all_best"}
    options["allowed_border"] = None if given["allowed_border"] < 0 else given["allowed_border"]
    images = [np.split(saved[f"{kind}boxes"], saved[f"{kind}starts"][1:-1]) for kind in ("", "ignore_")]
    priors = priorbox.frameworks.mmdet_anchors(**case["mmdet_anchors"])
    return priors, options, [*images, saved["valid_sizes"], saved["matches"]]
