"""The command that runs a model on photos."""

import json
import sys
from argparse import Namespace
from itertools import zip_longest
from pathlib import Path

import numpy as np

import priorbox
from priorbox import Detections, Postprocessor

from .photo_files import MARK, list_photos, plan_drawings
from .priors import priors_from
from .runtimes import Runtime, require_runtime, runtime_for
from .tables import print_table, printable


def _detect(post: Postprocessor, runtime: Runtime, photo: np.ndarray, threshold: priorbox.DetectOptions) -> Detections:
    size, letterbox = photo.shape[:2], None
    if post.priors.detect_options.get("letterbox") == "pad":  # The model takes photos at their own size.
        if runtime.takes_any_size:
            step = int(max(layer.pixel_step(post.priors.image_size)[0] for layer in post.priors.layers))
            post = Postprocessor(post.priors.resize([side + -side % step for side in size]), **threshold)
        elif size[0] > post.priors.image_size[0] or size[1] > post.priors.image_size[1]:
            letterbox = "top_left"
    images = post.prepare(photo, letterbox=letterbox)  # type: ignore[arg-type]
    outputs = runtime.run(np.repeat(images, runtime.batch, axis=0))
    read = post.batch if runtime.batch > 1 else post
    found = read(outputs, source_size=size, letterbox=letterbox)  # type: ignore[arg-type]
    return found[0] if isinstance(found, list) else found


def _print_rows(path: Path, found: Detections) -> None:
    print(printable(f"{path}: {len(found)} found"))
    names = found.names or found.labels.tolist()
    columns = zip(names, found.scores, found.boxes, strict=True)
    rows = [(name, f"{score:.3f}", *(f"{value:.1f}" for value in box)) for name, score, box in columns]
    if rows:
        print_table(("class", "score", "x1", "y1", "x2", "y2"), rows)


def detect(arguments: Namespace) -> int:
    require_runtime(arguments.source)
    photos, priors = list_photos(arguments.photos), priors_from(arguments)
    threshold: priorbox.DetectOptions = {} if arguments.threshold is None else {"score_threshold": arguments.threshold}
    post = Postprocessor(priors, arguments.export, **threshold)
    if "op_inputs" in priors.exports:
        raise ValueError("the model holds its own post-processing, so its outputs are finished detections already")
    post.prepare(np.zeros((1, 1, 3), np.uint8))  # Whatever is wrong for all photos is said once.
    runtime, results, failures = runtime_for(arguments.source), [], 0
    has_folders = any(Path(given).is_dir() for given in arguments.photos)
    is_one_file = len(photos) == 1 and not has_folders
    drawings = plan_drawings(arguments.output, photos, is_one_file, arguments.overwrite) if arguments.output else []
    for count, (path, drawing) in enumerate(zip_longest(photos, drawings), 1):
        if has_folders:
            print(f"photo {count} of {len(photos)}", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)
        try:
            photo = priorbox.read_photo(path)
            found = _detect(post, runtime, photo, threshold)
            if drawing:
                priorbox.save_photo(found.draw(photo), drawing, description=MARK)
        except (OSError, ValueError) as error:
            file = getattr(error, "filename", None) or path
            problem, failures = str(getattr(error, "strerror", None) or error).removeprefix(f"{path}: "), failures + 1
            print(printable(f"priorbox: error: {file}: {' '.join(problem.split())}"), file=sys.stderr)
            results.append({"photo": str(path), "error": problem})
            continue
        if arguments.json:
            results.append({"photo": str(path), "detections": found.to_records()})  # type: ignore[dict-item]
        else:
            _print_rows(path, found)
    if arguments.json:
        print(json.dumps(results))
    return 2 if failures == len(photos) else int(failures > 0)
