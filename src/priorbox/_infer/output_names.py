"""What the names of a model's outputs say about the parts that they hold."""

import re
from collections.abc import Sequence

from .._layout import Parts, Shape

# Tried in this order, as "bbox_ctrness" is no box.
_WORDS = {
    "objectness": "obj|ctr|cent(er|re)-?ness",
    "keypoints": "kps|kpt|landm|keypoint",
    "extras": "mask|coef",
    "scores": "score|conf|cls|class|logit|prob",
    "offsets": "box|loc|reg|offset|delta",
}


def _part_named(key: object) -> str | None:
    return next((part for part, words in _WORDS.items() if re.search(words, str(key), re.IGNORECASE)), None)


def finished_part_named(key: object) -> str | None:
    """Among finished detections, "classes" are labels and not scores."""
    words = {"count": "num|count", "offsets": "box", "scores": "score|conf", "labels": "class|label"}
    return next((part for part, word in words.items() if re.search(word, str(key), re.IGNORECASE)), None)


def order_by_keys(parts: Parts, shapes: Sequence[Shape], keys: Sequence[object]) -> list[int] | None:
    """The order in which to take a dict's tensors, or None if they are in the export's order already.

    A dict has no order to go by, so where tensors of one shape hold different parts, their keys must say which.
    """
    holds = {each.array: part for part, placed in parts.items() for each in placed if not each.first_column}
    order = list(range(len(shapes)))
    for shape in set(shapes):
        twins = [k for k in sorted(holds) if shapes[k] == shape]
        if len({holds[k] for k in twins}) > 1:
            named = {k: str(_part_named(keys[k])) for k in twins}
            if sorted(named.values()) != sorted(holds[k] for k in twins):
                expected = " before the ".join(dict.fromkeys(holds[k] for k in twins))
                raise ValueError(
                    f"the outputs {' and '.join(repr(keys[k]) for k in twins)} have one shape, and their names do not "
                    f"say which is which; pass a list with the {expected}"
                )
            for place, k in zip(
                sorted(twins, key=holds.__getitem__), sorted(twins, key=named.__getitem__), strict=True
            ):
                order[place] = k
    return None if order == sorted(order) else order
