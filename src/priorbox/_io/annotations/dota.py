"""DOTA's text files. A line has the four corners of a turned box in pixels, a class name, and perhaps a difficulty."""

import re
from collections.abc import Iterable
from itertools import islice

from ... import _checks as checks
from .fields import around, coordinate
from .records import Records

_LINE = re.compile(r"^\s*(?:[-+\d.eE]+\s+){8}(?!nan|inf)[^\W\d]", re.MULTILINE | re.IGNORECASE)
_HEADINGS = ("imagesource:", "gsd:")
_FILES_JUDGED = 20


def is_its_format(texts: Iterable[str]) -> bool:
    judged = list(islice(filter(re.compile(r"\d\s+\d").search, texts), _FILES_JUDGED))
    return sum(bool(_LINE.search(text)) for text in judged) > len(judged) / 2


def read(texts: dict[str, str], records: Records) -> None:
    for file, text in texts.items():
        try:
            image = records.add_image(file)
        except (ValueError, OSError) as error:
            records.bad_images.append(f"{file}: {error}")
            continue
        for number, line in enumerate(text.splitlines(), 1):
            words = line.partition("#")[0].split()
            if not words or words[0].lower().startswith(_HEADINGS):
                continue
            try:
                if len(words) < 9:
                    raise ValueError(f"expected four corners and a class, got {checks.shown(line)}")
                records.add_box(image, around([coordinate("a corner", word) for word in words[:8]]), words[8])
            except ValueError as error:
                records.bad_boxes.append(f"{file}: line {number}: {error}")
