"""The layers of a Caffe network that use the priors: DetectionOutput and MultiBoxLoss."""

from ... import _checks as checks
from ..._model.priors import PriorBox
from .detection_output import with_coder, with_detection_output
from .settings import require_width, sort_out
from .textproto import Message

HEADS = {"DetectionOutput": "detection_output_param", "MultiBoxLoss": "multibox_loss_param"}
_REARRANGING = ("Permute", "Flatten", "Concat", "Reshape", "Softmax", "Sigmoid")
_LOSS_HONOURED = (
    *("code_type", "encode_variance_in_target", "background_label_id", "match_type", "overlap_threshold"),
    *("ignore_cross_boundary_bbox", "conf_loss_type", "num_classes"),
)
_LOSS_ONLY = {"share_location": True, "use_prior_for_matching": True}
_OF_THE_LOSS_ALONE = (
    *("loc_loss_type", "loc_weight", "use_difficult_gt", "do_neg_mining", "neg_pos_ratio", "neg_overlap", "bp_inside"),
    *("map_object_to_agnostic", "mining_type", "nms_param", "sample_size", "use_prior_for_nms"),
)


def _convolutions(layers: list[Message]) -> dict[str, list[Message] | None]:
    """For each blob, the convolutions whose outputs it holds rearranged, or None if it is anything else."""
    behind: dict[str, list[Message] | None] = {}
    for layer in layers:
        found = [layer] if layer.one("type") == "Convolution" else None
        parts = [behind.get(bottom) for bottom in layer.all("bottom")]
        if layer.one("type") in _REARRANGING and parts and all(parts):
            found = [convolution for part in parts for convolution in part or ()][: checks.MAX_LIST + 1]
        behind.update(dict.fromkeys(layer.all("top"), found))
    return behind


def _check_widths(priors: PriorBox, head: Message, layers: list[Message]) -> None:
    behind, classes = _convolutions(layers), head.child(HEADS[head.one("type")]).one("num_classes")
    for bottom, each in zip(head.all("bottom"), (4, classes and checks.integer("num_classes", classes)), strict=False):
        if (convolutions := behind.get(bottom)) and each:
            if len(convolutions) != len(priors.layers):
                raise ValueError(f"{bottom!r} joins {len(convolutions)} maps, but the priors have {len(priors.layers)}")
            for layer, per_cell in zip(convolutions, priors.per_cell, strict=True):
                if (channels := layer.child("convolution_param").one("num_output")) is not None:
                    name = f"the layer {layer.one('name')!r} at line {layer.line}"
                    require_width(name, checks.integer("num_output", channels), per_cell, each)


def _with_loss(priors: PriorBox, block: Message) -> PriorBox:
    given = block.singles()
    sort_out("it", given, _LOSS_HONOURED + _OF_THE_LOSS_ALONE, _LOSS_ONLY)
    only_forced = given.get("match_type") in ("BIPARTITE", 0)
    options = {"threshold": 1 if only_forced else given.get("overlap_threshold", 0.5), "force": "bipartite"}
    options |= {"force_threshold": 1e-6} | ({"allowed_border": 0} if given.get("ignore_cross_boundary_bbox") else {})
    in_target, background = given.get("encode_variance_in_target", False), given.get("background_label_id", 0)
    return with_coder(priors, given.get("code_type", "CORNER"), in_target, background).replace(match_options=options)


def with_heads(priors: PriorBox, heads: list[Message], layers: list[Message]) -> PriorBox:
    coders, sigmoids = set(), {top for layer in layers if layer.one("type") == "Sigmoid" for top in layer.all("top")}
    for head in heads:
        block, own = head.child(HEADS[head.one("type")]), priors
        with checks.within(block):
            if head.one("type") == "MultiBoxLoss":
                if len(head.all("bottom")) > 4:
                    raise ValueError("it refines its priors in two steps, as RefineDet does, which is not supported")
                own = _with_loss(own, block)
            else:
                given = block.singles()
                given.pop("nms_param", None)
                own = with_detection_output(own, given | block.child("nms_param").singles(), len(head.all("bottom")))
        _check_widths(own, head, layers)
        if block.one("conf_loss_type") in ("LOGISTIC", 1) or sigmoids & set(head.all("bottom")[1:2]):
            own = own.replace(exports=own.exports | {"logits": own.exports["logits"].replace(activation="sigmoid")})
        coders.add(own.coder)
        priors = own.replace(coder=priors.coder)
    if len(coders) > 1:
        raise ValueError("the network's detection heads read their offsets or their background in different ways")
    return priors.replace(coder=next(iter(coders), None))
