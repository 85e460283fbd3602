"""The command that runs a model on photos."""

import json
import sys
from argparse import Namespace
from itertools import zip_longest
from pathlib import Path

import priorbox
from priorbox import Detections

from .photo_files import MARK, list_photos, plan_drawings
from .priors import loading_options
from .tables import print_table, printable


def _print_rows(path: Path, found: Detections) -> None:
    print(printable(f"{path}: {len(found)} found"))
    names = found.names or found.labels.tolist()
    columns = zip(names, found.scores, found.boxes, strict=True)
    rows = [(name, f"{score:.3f}", *(f"{value:.1f}" for value in box)) for name, score, box in columns]
    if rows:
        print_table(("class", "score", "x1", "y1", "x2", "y2"), rows)


def detect(arguments: Namespace) -> int:
    threshold = {} if arguments.threshold is None else {"score_threshold": arguments.threshold}
    detector = priorbox.Detector(arguments.source, export=arguments.export, **loading_options(arguments) | threshold)
    photos, results, failures = list_photos(arguments.photos), [], 0
    has_folders = any(Path(given).is_dir() for given in arguments.photos)
    is_one_file = len(photos) == 1 and not has_folders
    drawings = plan_drawings(arguments.output, photos, is_one_file, arguments.overwrite) if arguments.output else []
    for count, (path, drawing) in enumerate(zip_longest(photos, drawings), 1):
        if has_folders:
            print(f"photo {count} of {len(photos)}", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)
        try:
            photo = priorbox.read_photo(path)
            found = detector(photo)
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
