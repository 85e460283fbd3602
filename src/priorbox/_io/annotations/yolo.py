"""YOLO's text files. A line has a class, then a shape in fractions of an image whose size it does not give.

The shape is a box's centre and size, perhaps with keypoints after it, or the corners of a polygon or a turned box.
"""

import os
import re
from collections.abc import Sequence
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from ... import _checks as checks
from ..._units import looks_like_pixels
from ..files import MAX_CONFIG_BYTES, read_text
from . import dota
from .fields import around, coordinates
from .records import Records
from .yolo_names import notes_for

# Loose, so that a label file with the wrong separators is reported, and not passed over as a note.
_LABEL_LINE = re.compile(r"^[ \t]*\w[^\s,;]*(?:[ \t,;]+[-+]?(?:\.?\d[\d.eE+-]*|nan|inf)){4}", re.MULTILINE)
_NAMES = ("the class", "cx", "cy", "w", "h")
_EXPECTED = "expected class, cx, cy, w and h, or a polygon, with spaces between"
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


def _has_visibilities(numbers: list[float]) -> bool:
    """Whether it could be a box within the image, and keypoints with a 0, 1 or 2 after each."""
    (x, y, w, h), extra = numbers[:4], len(numbers) - 4
    is_box = w > 0 and h > 0 and abs(x - 0.5) + w / 2 < 0.51 and abs(y - 0.5) + h / 2 < 0.51
    return extra % 3 == 0 and set(numbers[6::3]) <= {0, 1, 2} and (is_box or extra % 2 == 1)


def _have_keypoints(lines: list[list[float]]) -> bool:
    """For all of a data set's lines that are longer than a box, where no data.yaml says. A few may be damaged."""
    judged = lines[:: len(lines) // _LINES_JUDGED + 1]
    if sum(map(_has_visibilities, judged)) > 0.8 * len(judged):
        return True
    if len(set(map(len, lines))) != 1:  # Keypoints come in one number for all.
        return False
    with np.errstate(all="ignore"):
        return len(lines[0]) % 2 == 0 and sum(map(_fits_keypoints, judged)) > len(judged) / 2


def _centred_box(numbers: list[float], has_keypoints: bool) -> Sequence[float]:
    """Of a line that has more numbers than a box."""
    extra = len(numbers) - 4
    if extra > 1 and (has_keypoints or (extra % 2 and _has_visibilities(numbers))):  # A polygon has an even number.
        return numbers[:4]
    if extra % 2:
        raise ValueError(f"{_EXPECTED}, got {len(numbers) + 1} values")
    x1, y1, x2, y2 = around(numbers)
    return (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1


def _numbers(words: list[str]) -> list[float]:
    if len(words) < 5:
        raise ValueError(f"{_EXPECTED}, got {checks.shown(' '.join(words))}")
    return coordinates(_NAMES if len(words) == 5 else chain(_NAMES, repeat("a point")), words)


class _Lines:
    """Five numbers for each object, and where it stands. They are checked together, which is much quicker."""

    def __init__(self, records: Records) -> None:
        self.records, self.files = records, list[str]()  # One for each image.
        self.numbers, self.images, self.lines = list[float](), list[int](), list[int]()
        self.longer: dict[int, list[float]] = {}  # By object: all numbers after the class.

    def complain(self, image: int, line: int, problem: object) -> None:
        self.records.bad_boxes.append(f"{self.files[image]}: line {line}: {problem}")

    def add_file(self, file: str, text: str) -> None:
        image = self.records.add_image(file)
        self.files.append(file)
        for line, content in enumerate(text.splitlines(), 1):
            if words := (content.partition("#")[0] if "#" in content else content).split():
                try:
                    numbers = _numbers(words)
                except ValueError as error:
                    self.complain(image, line, error)
                    continue
                if len(numbers) > 5:
                    self.longer[len(self.lines)], numbers = numbers[1:], numbers[:5]
                self.numbers += numbers
                self.images.append(image)
                self.lines.append(line)

    def finish(self, has_keypoints: bool) -> None:
        table, problems = np.reshape(self.numbers, (-1, 5)), dict[int, object]()
        for k, numbers in self.longer.items():
            try:
                table[k, 1:] = _centred_box(numbers, has_keypoints)
            except ValueError as error:
                problems[k] = error
        labels, centres, sizes = table[:, 0], table[:, 1:3], table[:, 3:]
        with np.errstate(all="ignore"):  # What is not finite is counted as degenerate later.
            corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
            in_pixels = looks_like_pixels(np.maximum(*corners.T[2:]), np.maximum(*sizes.T))
            for k in np.flatnonzero(in_pixels & np.isfinite(corners).all(axis=1)).tolist():
                problems.setdefault(k, f"{table[k, 1:].tolist()} must be fractions of the image, not pixels")
            for k in np.flatnonzero(~((labels >= 0) & (labels < 2**31) & (labels == np.floor(labels)))).tolist():
                problems[k] = f"the class must be a whole number from 0, got {labels[k]:g}"
            corners *= np.tile(np.reshape(self.records.sizes, (-1, 2))[self.images, ::-1], 2)
        for k in sorted(problems):
            self.complain(self.images[k], self.lines[k], problems[k])
        good = np.delete(np.arange(len(table)), list(problems))
        self.records.owners, self.records.corners = np.take(self.images, good).tolist(), corners[good].ravel().tolist()
        self.records.labels = labels[good].astype(np.int64).tolist()


def read(files: list[str], given: Path, records: Records) -> None:
    texts, lines = _label_texts(files, given, records), _Lines(records)
    if not texts:
        return
    if dota.is_its_format(texts.values()):
        return dota.read(texts, records)
    notes = notes_for(given, Path(os.path.commonpath(list(map(os.path.abspath, set(map(os.path.dirname, texts)))))))
    records.class_names, records.other_inputs = notes.class_names, [str(notes.file or given)]
    for file, text in texts.items():
        try:
            lines.add_file(file, text)
        except (ValueError, OSError) as error:
            records.bad_images.append(f"{file}: {error}")
    lines.finish(notes.has_keypoints or _have_keypoints(list(lines.longer.values())))
