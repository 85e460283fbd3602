"""Lists of class names: the usual data sets', and those in text files."""

import os
from collections.abc import Mapping, Sequence

from .. import _checks as checks
from .._model.priors import PriorBox
from .files import MAX_CONFIG_BYTES, FilePath, read_text

Names = Sequence[str] | Mapping[int, str] | FilePath
# In the order of the models that have 80 and 20 classes.
DATA_SETS = {
    "coco": (
        "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,"
        "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,handbag,tie,"
        "suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,"
        "tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,"
        "hot dog,pizza,donut,cake,chair,couch,potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,"
        "cell phone,microwave,oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
    ),
    "voc": (
        "aeroplane,bicycle,bird,boat,bottle,bus,car,cat,chair,cow,diningtable,dog,horse,motorbike,person,pottedplant,"
        "sheep,sofa,train,tvmonitor"
    ),
}
_UNUSED_COCO_IDS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)  # TensorFlow's and torchvision's models keep these gaps.


def data_set_names(name: str, count: int | None) -> list[str]:
    """For a model with `count` classes, if that is known."""
    names = DATA_SETS[name].split(",")
    if name == "coco" and count == len(names) + len(_UNUSED_COCO_IDS):
        for number in _UNUSED_COCO_IDS:
            names.insert(number - 1, f"unused {number}")
    return names


def read_names(path: FilePath) -> list[str]:
    """One name a line. Tools disagree on whether a blank line between two takes a number, so it is refused."""
    with checks.within(path):
        lines = [line.strip() for line in read_text(path, MAX_CONFIG_BYTES).split("\n")]
        named = [k for k, line in enumerate(lines) if line and not line.startswith("# ")]
        for k in range(named[0], named[-1]) if named else ():
            if not lines[k]:
                raise ValueError(f"line {k + 1} is blank, so the later names' numbers are in doubt; remove or name it")
        return [lines[k] for k in named]


def with_names(priors: PriorBox, names: Names | None) -> PriorBox:
    count = priors.num_classes
    if isinstance(names, str) and names.lower() in DATA_SETS:
        names = data_set_names(names.lower(), count)
    elif isinstance(names, (str, os.PathLike)):
        if not (os.path.splitext(names)[1] or os.path.exists(names)):
            raise ValueError(f"names must be a list, a text file, 'coco' or 'voc', got {checks.shown(names)}")
        path, names = names, read_names(names)
        if not names:
            raise ValueError(f"{path}: the file holds no names")
    named = priors.replace(names=names)
    if count not in (None, named.num_classes):
        advice = "; leave out the background" * (named.num_classes == (count or 0) + 1)
        raise ValueError(f"names has {named.num_classes} entries, but the model has {count} classes{advice}")
    return named
