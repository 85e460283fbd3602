"""YOLO's text files. A line has a class, then a shape in fractions of an image whose size it does not give.

The shape is a box's centre and size, perhaps with keypoints after it, or the corners of a polygon or a turned box.
"""

import os
import re
from pathlib import Path

import numpy as np

from ..._api import checks
from ..._units import looks_like_pixels
from ..files import MAX_CONFIG_BYTES, read_text
from .fields import Box, around, coordinate
from .records import Records
from .yolo_names import notes_for

# Loose, so that a label file with the wrong separators is reported, and not passed over as a note.
_LABEL_LINE = re.compile(r"^[ \t]*\w[^\s,;]*(?:[ \t,;]+[-+]?(?:\.?\d[\d.eE+-]*|nan|inf)){4}", re.MULTILINE)
_LINES_JUDGED = 1000


def _label_texts(files: list[str], given: Path, records: Records) -> dict[str, str]:
    """A file is one if it was named, has a line of numbers or a photo, or is empty and lies among such files."""
    texts, unreadable = {}, {}
    for file in files:
        try:
            texts[file] = read_text(file, MAX_CONFIG_BYTES)
        except (ValueError, OSError) as error:
            unreadable[file] = f"{file}: {error}"
    labels = {file for file, text in texts.items() if _LABEL_LINE.search(text)} | ({str(given)} & set(files))
    labels |= {file for file in files if file not in labels and _is_label_of_photo(file, texts.get(file, ""), records)}
    folders = set(map(os.path.dirname, labels))
    labels |= {file for file in files if not texts.get(file, "").strip() and os.path.dirname(file) in folders}
    records.bad_images += [problem for file, problem in unreadable.items() if file in labels]
    records.passed_over += unreadable.values()
    records.files += sorted(labels)
    return {file: text for file, text in texts.items() if file in labels}


def _is_label_of_photo(file: str, text: str, records: Records) -> bool:
    return not text.lstrip()[:1].isalpha() and records.photos.find(file) is not None


def _fits_keypoints(numbers: list[float]) -> bool:
    """Whether the pairs after a box could be its keypoints, and the box's own two pairs no corners of their outline."""
    pairs = np.reshape(numbers, (-1, 2))
    centre, size, points = pairs[0], pairs[1], pairs[2:][(pairs[2:] > 0).all(axis=1)]
    if not len(points) or (abs(points - centre) > 0.6 * size).any():
        return not len(points)
    in_their_middle = (abs(centre - (points.max(axis=0) + points.min(axis=0)) / 2) < np.ptp(points, axis=0) / 4).all()
    return bool(in_their_middle or (abs(size - centre) > 0.6 * size).any())


def _have_keypoints(lines: list[list[float]]) -> bool:
    """For lines that are longer than a box, where no data.yaml says. Keypoints come in one number for all."""
    if len(set(map(len, lines))) > 1 or not lines:
        return False
    judged = lines[:: len(lines) // _LINES_JUDGED + 1]
    with np.errstate(all="ignore"):
        return len(lines[0]) % 2 == 0 and sum(map(_fits_keypoints, judged)) > len(judged) / 2


def _box(numbers: list[float], has_keypoints: bool) -> Box:
    extra = len(numbers) - 4
    with_visibility = extra > 0 and extra % 3 == 0 and set(numbers[6::3]) <= {0, 1, 2}
    if extra == 0 or (extra > 1 and (has_keypoints or with_visibility)):
        cx, cy, w, h = numbers[:4]
        box = cx - w / 2, cy - h / 2, cx + w / 2, cy + h / 2
    elif extra > 0 and extra % 2 == 0:
        box = around(numbers)
    else:
        raise ValueError(
            f"expected class, cx, cy, w and h, or a polygon, with spaces between; got {extra + 5} value(s)"
        )
    if looks_like_pixels(max(box), max(box[2] - box[0], box[3] - box[1])):
        raise ValueError(f"{checks.shown(numbers)} must be fractions of the image, not pixels")
    return box


def _parsed(words: list[str]) -> tuple[int, list[float]]:
    try:
        label, *numbers = map(float, words)
    except ValueError:
        if len(words) < 5:
            found = checks.shown(" ".join(words))
            raise ValueError(f"expected class, cx, cy, w and h with spaces between, got {found}") from None
        names = ["the class", "cx", "cy", "w", "h", *["a point"] * (len(words) - 5)]
        label, *numbers = map(coordinate, names, words)
    return checks.integer("the class", int(label) if label.is_integer() else label, 0), numbers


def read(files: list[str], given: Path, records: Records) -> None:
    texts, lines = _label_texts(files, given, records), []
    if not texts:
        return
    notes = notes_for(given, Path(os.path.commonpath(list(map(os.path.abspath, set(map(os.path.dirname, texts)))))))
    records.class_names, records.other_inputs = notes.class_names, [str(notes.file or given)]
    for file, text in texts.items():
        try:
            image = records.add_image(file)
        except (ValueError, OSError) as error:
            records.bad_images.append(f"{file}: {error}")
            continue
        for number, line in enumerate(text.splitlines(), 1):
            try:
                if words := line.partition("#")[0].split():
                    lines.append((file, number, image, *_parsed(words)))
            except ValueError as error:
                records.bad_boxes.append(f"{file}: line {number}: {error}")
    has_keypoints = notes.has_keypoints or _have_keypoints([line[4] for line in lines if len(line[4]) > 5])
    for file, number, image, label, numbers in lines:
        try:
            (x1, y1, x2, y2), (height, width) = _box(numbers, has_keypoints), records.sizes[image]
            records.add_box(image, (x1 * width, y1 * height, x2 * width, y2 * height), label)
        except ValueError as error:
            records.bad_boxes.append(f"{file}: line {number}: {error}")
