"""Lists of class names: the usual data sets', and those in text files."""

from .. import _checks as checks
from .files import MAX_CONFIG_BYTES, FilePath, read_text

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
