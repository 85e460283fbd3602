"""Every preset's `generate(out=)` beside memset, and the time to load real config files."""

import subprocess
import sys

import numpy as np
from harness import data, race, row, table, times

import priorbox


def sweep():
    one = priorbox.ssd(1, feature_maps=[1], min_sizes=[1])
    single = one.generate()
    table("Preset, µs", "Priors", "priorbox", "memset", "Over memset")
    for name in priorbox.presets():
        priors = priorbox.preset(name)
        out = priors.generate()
        raw = out.view(np.uint8)
        t = race({"ours": lambda p=priors, o=out: p.generate(out=o), "memset": lambda r=raw: r.fill(1)}, seconds=0.5)
        row(name, len(priors), *t.values(), times(t["ours"] / t["memset"]))
    print(f"\nA call for one prior takes {race({'call': lambda: one.generate(out=single)})['call']:.2f} µs.")


def configs():
    table("Config, ms", "First load, with its imports", "Later loads")
    code = "import sys, timeit, priorbox; print(timeit.timeit(lambda: priorbox.load(sys.argv[1]), number=1))"
    for path in sorted(data("configs").iterdir()):
        if not path.name.startswith(("SOURCES", "faceboxes", "refinedet", "detectron2")):  # Those are refused.
            first = 1e3 * min(float(subprocess.check_output([sys.executable, "-c", code, path])) for _ in range(3))
            row(path.name, first, race({"load": lambda path=path: priorbox.load(path)}, seconds=0.3, per=1e3)["load"])


if __name__ == "__main__":
    sweep()
    configs()
