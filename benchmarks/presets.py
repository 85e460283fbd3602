"""Every preset's `generate(out=)` beside memset, and the time to load real config files."""

import subprocess
import sys

import numpy as np
from harness import at_most, data, race, row, table

import priorbox

SSD300, RETINAFACE_1080P = 8732, 85200


def sweep():
    """The targets are 2x memset at SSD300's size and 1.5x from RetinaFace's at 1080p, and in between by count."""
    one = priorbox.ssd(1, feature_maps=[1], min_sizes=[1])
    single = one.generate()
    table("Preset, µs", "Priors", "priorbox", "memset", "Over memset")
    for name in priorbox.presets():
        priors = priorbox.preset(name)
        out = priors.generate()
        raw = out.view(np.uint8)
        t = race({"ours": lambda p=priors, o=out: p.generate(out=o), "memset": lambda r=raw: r.fill(1)}, seconds=0.5)
        target = round(np.interp(len(priors), [SSD300, RETINAFACE_1080P], [2, 1.5]), 2)
        row(name, len(priors), *t.values(), at_most(t["ours"] / t["memset"], target))
    print(f"\nA call for one prior takes {race({'call': lambda: one.generate(out=single)})['call']:.2f} µs.")


def configs():
    table("Config, ms", "First load, with its imports", "Later loads")
    code = "import sys, timeit, priorbox; print(timeit.timeit(lambda: priorbox.load(sys.argv[1]), number=1))"
    for path in sorted(data("configs").iterdir()):
        if path.suffix != ".md":
            first = 1e3 * min(float(subprocess.check_output([sys.executable, "-c", code, path])) for _ in range(3))
            row(path.name, first, race({"load": lambda path=path: priorbox.load(path)}, seconds=0.3, per=1e3)["load"])


if __name__ == "__main__":
    sweep()
    configs()
