"""priorbox's task-aligned assignment in Ultralytics' training. No other module knows Ultralytics' objects."""

from copy import deepcopy
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import ultralytics
from torch import Tensor
from ultralytics.utils import LOGGER
from ultralytics.utils.tal import TaskAlignedAssigner

from . import frameworks
from ._model.priors import PriorBox
from ._table import Floats
from ._train.predictions import Predictions
from ._train.targets import SparseTargets
from ._train.training import encode_batch

__all__ = ["Assigner", "install"]
_SETTINGS = ("topk", "topk2", "alpha", "beta", "stride", "num_classes")


@lru_cache(64)
def _points(strides: tuple[float, ...], grids: tuple[tuple[int, int], ...]) -> tuple[PriorBox, Floats]:
    size = round(grids[0][0] * strides[0]), round(grids[0][1] * strides[0])
    priors = frameworks.yolov8(size, strides=strides, feature_maps=grids)
    return priors, priors.generate()[:, :2].copy()


def _priors_at(points: Floats, strides: tuple[float, ...]) -> PriorBox:
    """Each level's points run row by row from the middle of its first cell, so its last point gives its grid."""
    starts = [int(np.argmax((points[:, 0] == stride / 2) & (points[:, 1] == stride / 2))) for stride in strides]
    last_cells = points[np.array([*starts[1:], len(points)]) - 1, ::-1] / np.array(strides)[:, None] + 0.5
    priors, own = _points(strides, tuple((rows, columns) for rows, columns in last_cells.round().astype(int).tolist()))
    if not np.array_equal(own, points):
        raise ValueError("the points are not the centres of the cells of these strides")
    return priors


def _zeros(like: Tensor, dtype: torch.dtype) -> Tensor:
    """NumPy asks for pages that are zeros already, where PyTorch would write each."""
    if like.device.type == "cpu" and dtype == torch.float32:
        return torch.from_numpy(np.zeros(like.shape, np.float32))
    return torch.zeros(like.shape, dtype=dtype, device=like.device)


def _dense(
    found: SparseTargets, scores: Tensor, predicted: Tensor, labels: Tensor, boxes: Tensor
) -> tuple[Tensor, ...]:
    """As the loss takes them. A background prior has the first box and its label."""
    images, count, _ = scores.shape
    columns = np.stack([*np.divmod(found.indices, count), found.matches, found.labels])
    image, prior, box, label = torch.from_numpy(columns).to(scores.device)
    soft_labels = _zeros(scores, torch.promote_types(scores.dtype, predicted.dtype))
    soft_labels[image, prior, label] = torch.from_numpy(np.asarray(found.weights)).to(soft_labels)
    all_labels, all_boxes = labels[:, :1, 0].long().repeat(1, count), boxes[:, :1].repeat(1, count, 1)
    is_positive = torch.zeros((images, count), dtype=torch.bool, device=scores.device)
    owners = torch.zeros_like(all_labels)
    all_labels[image, prior], all_boxes[image, prior] = label, boxes[image, box]
    is_positive[image, prior], owners[image, prior] = True, box
    return all_labels, all_boxes, soft_labels, is_positive, owners


class Assigner(TaskAlignedAssigner):  # type: ignore[misc]
    """Takes the place of a loss's `TaskAlignedAssigner`, and gives its targets from only the pairs that matter.

    A step with a NaN among the predictions that it reads is left to Ultralytics' own code. It pickles as the assigner
    that it replaced, so a checkpoint opens without priorbox.

    Args:
        original: its `topk`, `topk2`, `alpha`, `beta` and strides are taken. The grid comes from each call's points.

    Raises:
        ValueError: it is of another class, or this version of Ultralytics has another rule.
    """

    def __init__(self, original: Any) -> None:
        if type(original) not in (TaskAlignedAssigner, Assigner):
            raise ValueError(f"priorbox lacks the rule of {type(original).__name__}; it has TaskAlignedAssigner's")
        self.__setstate__(deepcopy(vars(original)))
        if not (all(hasattr(self, name) for name in _SETTINGS) and self._agrees_with(original)):
            raise ValueError(
                f"the TaskAlignedAssigner of Ultralytics {ultralytics.__version__} gives other targets than "
                "priorbox's rule, which is that of 8.4.190"
            )

    @torch.no_grad()
    def forward(
        self, pd_scores: Tensor, pd_bboxes: Tensor, anc_points: Tensor, gt_labels: Tensor, gt_bboxes: Tensor,
        mask_gt: Tensor,
    ) -> tuple[Tensor, ...]:  # fmt: skip
        """Labels, boxes, soft scores, the mask of positives and each one's box, as the original returns them."""
        arguments = pd_scores, pd_bboxes, anc_points, gt_labels, gt_bboxes, mask_gt
        if gt_bboxes.shape[1]:
            try:
                return self._assign(*arguments)
            except ValueError:  # A bad step must end as it would have, and not end the run.
                pass
        return tuple(super().forward(*arguments))

    def _assign(
        self, scores: Tensor, predicted: Tensor, points: Tensor, labels: Tensor, boxes: Tensor, is_real: Tensor
    ) -> tuple[Tensor, ...]:
        truth = torch.cat([(boxes * is_real).float(), labels.float()], 2).cpu().numpy()  # Padding becomes empty boxes.
        found = encode_batch(
            _priors_at(points.float().cpu().numpy(), tuple(map(float, self.stride))),
            list(truth[..., :4]),
            list(truth[..., 4].astype(np.int64)),
            predictions=Predictions(predicted, scores),
            sparse=True,
            top_k=self.topk,
            keep=None if self.topk2 == self.topk else self.topk2,
            alpha=self.alpha,
            beta=self.beta,
            normalized=False,
            invalid="skip",
        )
        return _dense(found, scores, predicted, labels, boxes)

    def _agrees_with(self, original: Any) -> bool:
        """Releases differ in how small boxes grow and contests end, so both are given a crowd of all sizes."""
        rng, strides = np.random.default_rng(0), tuple(map(float, self.stride))
        side = 6 * max(strides)
        points = _points(strides, tuple((round(side / stride),) * 2 for stride in strides))[1]
        centres, halves = rng.uniform(0.2, 0.8, (48, 2)) * side, min(strides) * 2 ** rng.uniform(-2, 1.5, (48, 2))
        boxes = np.hstack([centres - halves, centres + halves])
        nearest = np.abs(points[:, None] - centres).sum(2).argmin(1)
        predicted = boxes[nearest] + np.tile(halves[nearest], 2) * rng.uniform(-0.3, 0.3, (len(points), 4))
        scores, labels = (
            rng.uniform(0.1, 0.9, (len(points), self.num_classes)),
            rng.integers(0, self.num_classes, (48, 1)),
        )
        arrays = scores[None], predicted[None], points, labels[None], boxes[None], np.ones((1, 48, 1))
        arguments = [torch.tensor(array, dtype=torch.float32) for array in arrays]
        return bool(torch.allclose(self._assign(*arguments)[2], original(*arguments)[2], atol=1e-3))

    def __reduce__(self) -> tuple[Any, ...]:
        return TaskAlignedAssigner, (), dict(vars(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Assigner":
        other: Assigner = Assigner.__new__(Assigner)
        other.__setstate__(deepcopy(vars(self), memo))
        return other


def _losses(criterion: Any) -> list[Any]:
    """Those with an assigner. A model with two heads has a loss for each."""
    inner = [part for part in vars(criterion).values() if hasattr(part, "assigner")]
    return [criterion] if hasattr(criterion, "assigner") else inner


def _unwrapped(model: Any) -> Any:
    """The model inside the wrappers of DDP, `torch.compile` and distillation."""
    for name in "module", "_orig_mod", "student_model":
        if hasattr(model, name):
            return _unwrapped(getattr(model, name))
    return model


def _replace_assigners(trainer: Any) -> None:
    notes, averaged = set(), [trainer.ema.ema] if trainer.ema else []  # That copy gives the loss of validation.
    for model in map(_unwrapped, [trainer.model, *averaged]):
        model.criterion = getattr(model, "criterion", None) or model.init_criterion()
        if not (losses := _losses(model.criterion)):
            notes.add(f"{type(model.criterion).__name__} has no assigner")
        for loss in losses:
            try:
                loss.assigner = Assigner(loss.assigner)
            except ValueError as refusal:
                notes.add(str(refusal))
    for note in sorted(notes):
        LOGGER.warning(f"priorbox leaves this head as it is: {note}")


def install(yolo: Any) -> None:
    """Gives every head of an `ultralytics.YOLO` an `Assigner` when `yolo.train()` starts.

    A head whose rule priorbox lacks is left as it is, with a warning in Ultralytics' log.
    """
    if not hasattr(yolo, "add_callback"):
        raise TypeError(f"yolo must be an ultralytics.YOLO, got {type(yolo).__name__}")
    if _replace_assigners not in yolo.callbacks["on_train_start"]:
        yolo.add_callback("on_train_start", _replace_assigners)
