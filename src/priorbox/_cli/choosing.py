"""The commands that look at priors and at data."""

import json
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

import priorbox

from .._api import checks
from .._api.priors import PriorBox
from .._tools import plots
from .._tools.annotations.data import Annotations, require_boxes
from .._tools.coverage import Coverage, Group
from .._tools.files import replacing, suffix_among
from .._tools.fit import no_worse
from .._tools.photos import read_photo
from .._tools.snippets import snippet
from .source import priors_from
from .tables import by, print_table, shape_list


def _check_output(path: str, suffixes: tuple[str, ...]) -> None:
    """Before the work, so that a slip does not cost it."""
    suffix_among(path, suffixes)
    if not Path(path).parent.is_dir():
        raise ValueError(f"{path}: its folder does not exist")


def _data(arguments: Namespace) -> Annotations:
    data = priorbox.read_annotations(arguments.data, image_size=arguments.image_size, images=arguments.images)
    with checks.within(arguments.data):
        return require_boxes(data)


def _print_data(data: Annotations, priors: PriorBox, letterbox: object) -> None:
    mapping = "letterboxed" if letterbox else "stretched"
    print(f"{len(data.boxes)} boxes in {len(data)} images, {mapping} to {by(priors.image_size)}")
    print(f"image sizes from {data.sizes_from}; left out: {data.crowds} crowd, {data.degenerate} degenerate")


def _print_groups(title: str, groups: list[Group]) -> None:
    print()
    rows = [(group.name, group.boxes, f"{group.recall:.1%}", f"{group.mean_iou:.3f}") for group in groups]
    print_table((title, "boxes", "recall", "mean IoU"), rows)


def _print_report(report: Coverage, priors: PriorBox) -> None:
    print(f"recall at IoU {report.threshold:g}: {report.recall:.1%}; mean best IoU: {report.mean_iou:.3f}")
    _print_groups("size (pixels)", report.by_size)
    _print_groups("class", sorted(report.by_class, key=lambda group: -group.boxes))
    print()
    rows = []
    for k, (layer, counts) in enumerate(zip(priors.layers, report.positives_per_shape, strict=True)):
        unused = shape_list(layer.pixel_shapes(priors.image_size)[np.equal(counts, 0)])
        rows.append((k, by(layer.grid(priors.image_size)), sum(counts), f"{sum(counts) / report.images:.2f}", unused))
    print_table(("layer", "grid", "positives", "per image", "shapes that never match (w x h)"), rows)


def coverage(arguments: Namespace) -> None:
    if arguments.plot:
        _check_output(arguments.plot, plots.PICTURE_SUFFIXES)
        plots.require_matplotlib()
    priors, data = priors_from(arguments), _data(arguments)
    report = priorbox.coverage(priors, data, threshold=arguments.threshold, letterbox=arguments.letterbox)
    if arguments.plot:
        plots.save(priorbox.plot(priors, coverage=report), arguments.plot)
    if arguments.json:
        print(json.dumps(report.to_dict()))
    else:
        _print_data(data, priors, arguments.letterbox)
        _print_report(report, priors)


def _parts(data: Annotations, share: float, seed: int) -> dict[str, Annotations]:
    labelled = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(data.starts)))
    held = int(len(labelled) * share)
    parts = {"fitted on": data[np.sort(labelled[held:])], "held out": data[np.sort(labelled[:held])]}
    return {name: part for name, part in parts.items() if len(part)}


def fit(arguments: Namespace) -> None:
    if arguments.output:
        _check_output(arguments.output, (".json",))
    share, seed = checks.number("--hold-out", arguments.hold_out, 0, 0.9), checks.integer("--seed", arguments.seed, 0)
    priors, data = priors_from(arguments), _data(arguments)
    parts, options = _parts(data, share, seed), {"threshold": arguments.threshold, "letterbox": arguments.letterbox}
    fitted = priorbox.fit(priors, parts["fitted on"], free=arguments.free, seed=seed, **options)
    before, after = (priorbox.coverage(p, data, **options) for p in (priors, fitted))
    if not no_worse(after.best_ious, before.best_ious, arguments.threshold):
        fitted = priors
    if arguments.output:
        with replacing(arguments.output) as file:
            file.write(json.dumps(fitted.to_dict(), indent=1).encode() + b"\n")

    _print_data(data, priors, arguments.letterbox)
    rows = []
    for name, part in parts.items():
        before, after = (priorbox.coverage(p, part, **options) for p in (priors, fitted))
        shares, means = (f"{r.recall:.1%}" for r in (before, after)), (f"{r.mean_iou:.3f}" for r in (before, after))
        rows.append((name, len(part), before.boxes, *shares, *means))
    print()
    print_table(("", "images", "boxes", "recall before", "after", "mean IoU before", "after"), rows)
    if "held out" not in parts:
        print("no images were held out, so expect less on new ones")
    print("\nnothing better was found, so the priors are unchanged\n" if fitted == priors else "")
    if fitted._recipe is None:
        shapes = [(k, shape_list(layer.pixel_shapes(fitted.image_size))) for k, layer in enumerate(fitted.layers)]
        print_table(("layer", "shapes (w x h, pixels)"), shapes)
    else:
        print(snippet(fitted._recipe))
    if arguments.output:
        print(f"wrote {arguments.output}", file=sys.stderr)


def plot(arguments: Namespace) -> None:
    _check_output(arguments.output, plots.PICTURE_SUFFIXES)
    plots.require_matplotlib()
    priors, boxes = priors_from(arguments), None
    photo = None if arguments.photo is None else read_photo(arguments.photo)
    if arguments.box:
        zoom = np.divide(priors.image_size, priors.image_size if photo is None else photo.shape[:2])
        boxes = np.multiply(arguments.box, np.tile(zoom[::-1], 2))
    figure = priorbox.plot(priors, photo=photo, boxes=boxes, threshold=arguments.threshold, normalized=False)
    plots.save(figure, arguments.output)
    print(f"wrote {arguments.output}", file=sys.stderr)
