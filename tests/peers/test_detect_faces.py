import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("onnxruntime")


def test_the_example_finds_the_astronaut(reference, tmp_path):
    script, models = Path(__file__).parents[2] / "examples" / "detect_faces.py", reference / "models"
    files = [models / "version-slim-320_without_postprocessing.onnx", models / "astronaut.png"]
    printed = subprocess.check_output([sys.executable, script, *files], cwd=tmp_path, text=True)
    *box, score = map(float, re.findall(r"\d+\.\d+", printed))
    np.testing.assert_allclose(box, [178.2, 62.4, 272.8, 173.5], atol=0.5)
    assert score > 0.999
    assert Image.open(tmp_path / "faces.png").getpixel((int(box[0]) + 1, 120)) == (0, 255, 0)
