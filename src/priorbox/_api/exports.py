"""Finding which of a model's exports some outputs are, and which tensor is which."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations

from .._layout import Layout
from .axes import Found, Images, Misfit, Shape, find_joined, find_levels, size_hint
from .head import lay_out
from .outputs import Outputs
from .priors import PriorBox

_MOST_REORDERED = 4


def _groupings(priors: PriorBox, export: Outputs, count: int) -> Iterator[tuple[bool, list[range]]]:
    """Whether the tensors are per level, and which of the arrays make up each."""
    tensors, levels = len(export.tensors), len(priors.layers)
    if count == tensors and not (export.per_level and levels > 1):
        yield False, [range(k, k + 1) for k in range(tensors)]
    read = sum(columns is not None for columns in export.tensors)
    if count == read * levels + tensors - read and export.per_level is not False:
        passed_over = [range(k, k + 1) for k in range(read * levels, count)]
        yield True, [range(k * levels, (k + 1) * levels) for k in range(read)] + passed_over
        if read > 1:
            yield True, [range(k, read * levels, read) for k in range(read)] + passed_over


def _lay_out(
    priors: PriorBox, export: Outputs, shapes: Sequence[Shape], per_level: bool, groups: Sequence[range], images: Images
) -> Layout:
    tensors = []
    for columns, arrays in zip(export.tensors, groups, strict=True):
        if columns is not None:
            name, own = f"the output of {' and '.join(part for part, _ in columns)}", [shapes[k] for k in arrays]
            found: Found
            if per_level:
                found = find_levels(priors, name, own, arrays, export, images)
            else:
                found = find_joined(priors, name, own[0], arrays[0], export, images)
            tensors.append((name, columns, found))
    return lay_out(priors, export, tensors)


def fit_export(priors: PriorBox, export: Outputs, shapes: Sequence[Shape], images: Images) -> Layout:
    """Tensors may come in another order than the export's, if their shapes leave no doubt."""
    reasons, reordered = [], []
    for per_level, groups in _groupings(priors, export, len(shapes)):
        orders = permutations(groups) if len(groups) <= _MOST_REORDERED else [tuple(groups)]
        for k, order in enumerate(orders):
            try:
                layout = _lay_out(priors, export, shapes, per_level, order, images)
            except Misfit as misfit:
                reasons.append(str(misfit))
                continue
            if k == 0:
                return layout
            reordered += [layout] * (layout not in reordered)
    if len(reordered) == 1:
        return reordered[0]
    if reordered:
        raise Misfit(f"the tensors are not in its order, {export}, and their shapes allow several others")
    counts = {
        None: "{0} tensor(s), or as many for each of {1} layers",
        True: "{0} for each of {1} layers",
        False: "{0}",
    }
    raise Misfit(
        reasons[0] if reasons else "it has " + counts[export.per_level].format(len(export.tensors), len(priors.layers))
    )


def other_size(priors: PriorBox, shapes: Sequence[Shape]) -> str:
    """The end of a message, if the outputs seem to be those of another input size."""
    with suppress(ValueError):
        rows = max(max(shape[-2:]) for shape in shapes if len(shape) in (2, 3))
        if len(shapes) < len(priors.layers) and rows != len(priors) and (hint := size_hint(priors, rows)):
            return f"\nBy the number of rows, {hint}"
    return ""
