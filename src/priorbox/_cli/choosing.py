"""The commands that look at priors and at data."""

import json
import sys
import warnings
from argparse import Namespace

import numpy as np

import priorbox
from priorbox import Annotations, Coverage, Group, PriorBox

from .outputs import PICTURES, check_output, refuse_to_overwrite
from .priors import priors_from
from .tables import by, print_table, printable, shape_list

_SKIPPED_SHOWN = 10


def _data(arguments: Namespace, output: str | None) -> Annotations:
    data = priorbox.read_annotations(arguments.data, image_size=arguments.image_size, images=arguments.images)
    refuse_to_overwrite(output, data.files)
    if not len(data.boxes):
        raise ValueError(f"{arguments.data}: the data has no usable boxes in its {len(data)} images")
    return data


def _print_data(data: Annotations, priors: PriorBox, report: Coverage) -> None:
    mapping = "letterboxed" if report.letterbox else "stretched"
    print(f"{len(data.boxes)} boxes in {len(data)} images, {mapping} to {by(priors.image_size)}")
    left_out = f"{data.crowds} crowd, {data.degenerate} degenerate" + f", {data.outside} outside" * bool(data.outside)
    print(f"image sizes from {data.sizes_from}; left out: {left_out}")
    if data.skipped:
        more = "; coverage --json lists all" * (len(data.skipped) > _SKIPPED_SHOWN)
        print(f"{len(data.skipped)} record(s) could not be read{more}:")
        print(*(f"  {printable(problem)}" for problem in data.skipped[:_SKIPPED_SHOWN]), sep="\n")


def _print_groups(title: str, measure: str, groups: list[Group]) -> None:
    print()
    rows = [(group.name, group.boxes, f"{group.recall:.1%}", f"{group.mean_iou:.3f}") for group in groups]
    print_table((title, "boxes", "recall", f"mean {measure}"), rows)


def _print_report(report: Coverage, priors: PriorBox) -> None:
    measure = "positives" if report.measure == "points" else report.measure
    threshold, recall = f"{report.threshold:g}", f"{report.recall:.1%}"
    if report.measure == "points":
        by_rule = (
            f"under the rule {report.rule!r}" if report.rule else "among the points inside (priorbox lacks its rule)"
        )
        print(f"{recall} of the boxes get {threshold} or more positives that can represent them, {by_rule}")
        print(*(f"  {count} are {cause}\n" for cause, count in report.missed.items()), sep="", end="")
    else:
        print(f"recall at {measure} {threshold}: {recall}; mean best {measure}: {report.mean_iou:.3f}")
    _print_groups("shorter side (pixels)" if report.measure == "points" else "size (pixels)", measure, report.by_size)
    _print_groups("class", measure, sorted(report.by_class, key=lambda group: -group.boxes))
    print()
    rows = []
    for k, (layer, counts) in enumerate(zip(priors.layers, report.positives_per_shape, strict=True)):
        unused = shape_list(layer.pixel_shapes(priors.image_size)[np.equal(counts, 0)])
        rows.append((k, by(layer.grid(priors.image_size)), sum(counts), f"{sum(counts) / report.images:.2f}", unused))
    print_table(("layer", "grid", "positives", "per image", "shapes that never match (w x h)"), rows)
    if report.remedies:
        print()
        print_table(
            ("what would help", "recall"), [(words, f"{share:.1%}") for words, share in report.remedies.items()]
        )


def coverage(arguments: Namespace) -> None:
    check_output(arguments, arguments.plot, PICTURES)
    priors, data = priors_from(arguments), _data(arguments, arguments.plot)
    report = priorbox.coverage(priors, data, threshold=arguments.threshold, letterbox=arguments.letterbox)
    if arguments.plot:
        priorbox.save_plot(priorbox.plot(priors, coverage=report), arguments.plot)
    if arguments.json:
        print(json.dumps(report.to_dict()))
    else:
        _print_data(data, priors, report)
        _print_report(report, priors)


def _parts(data: Annotations, share: float, seed: int) -> dict[str, Annotations]:
    labelled = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(data.starts)))
    held = int(len(labelled) * share)
    parts = {"fitted on": data[np.sort(labelled[held:])], "held out": data[np.sort(labelled[:held])]}
    return {name: part for name, part in parts.items() if len(part)}


def fit(arguments: Namespace) -> None:
    check_output(arguments, arguments.output, (".json",))
    share, seed = arguments.hold_out, arguments.seed
    if not 0 <= share <= 0.9:
        raise ValueError(f"--hold-out must be from 0 to 0.9, got {share}")
    if seed < 0:
        raise ValueError(f"--seed must be from 0 up, got {seed}")
    priors, data = priors_from(arguments), _data(arguments, arguments.output)
    parts, options = _parts(data, share, seed), {"threshold": arguments.threshold, "letterbox": arguments.letterbox}
    with warnings.catch_warnings(record=True, action="always") as bounds:
        fitted = priorbox.fit(priors, parts["fitted on"], free=arguments.free, seed=seed, **options)
    before = priorbox.coverage(priors, data, **options)
    if arguments.output:
        priorbox.save(fitted, arguments.output)

    _print_data(data, priors, before)
    rows = []
    for name, part in parts.items():
        before, after = (priorbox.coverage(p, part, **options) for p in (priors, fitted))
        shares, means = (f"{r.recall:.1%}" for r in (before, after)), (f"{r.mean_iou:.3f}" for r in (before, after))
        positives = (f"{sum(r.positives_per_layer) / r.images:.1f}" for r in (before, after))
        rows.append((name, len(part), before.boxes, *shares, *means, *positives))
    print()
    titles = "recall before", "after", f"mean {before.measure} before", "after", "positives an image before", "after"
    print_table(("", "images", "boxes", *titles), rows)
    for bound in bounds:
        print(bound.message)
    if "held out" not in parts:
        print("no images were held out, so expect less on new ones")
    print("\nnothing better was found, so the priors are unchanged\n" if fitted == priors else "")
    if fitted.parameters is None:
        shapes = [(k, shape_list(layer.pixel_shapes(fitted.image_size))) for k, layer in enumerate(fitted.layers)]
        print_table(("layer", "shapes (w x h, pixels)"), shapes)
    else:
        print(priorbox.config_snippet(fitted))
    if arguments.output:
        print(f"wrote {arguments.output}", file=sys.stderr)


def plot(arguments: Namespace) -> None:
    check_output(arguments, arguments.output, PICTURES)
    priors, boxes = priors_from(arguments), None
    photo = None if arguments.photo is None else priorbox.read_photo(arguments.photo)
    if arguments.box:
        zoom = np.divide(priors.image_size, priors.image_size if photo is None else photo.shape[:2])
        boxes = np.multiply(arguments.box, np.tile(zoom[::-1], 2))
    threshold = priors.match_options.get("threshold") if arguments.threshold is None else arguments.threshold
    figure = priorbox.plot(priors, photo=photo, boxes=boxes, threshold=threshold, normalized=False)
    priorbox.save_plot(figure, arguments.output)
    print(f"wrote {arguments.output}", file=sys.stderr)
