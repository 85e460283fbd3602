import lzma
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import priorbox
from priorbox import _backend
from priorbox._cli import main
from priorbox._variants import VARIANTS

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}  # For Ultralytics: no analytics and no downloads.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("PRIORBOX_TEST_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No machine that runs the checks can be sure to have these.
EXPECTED_SKIPS = ("this CPU cannot run", "PRIORBOX_TEST_DATA is not set", "free-threaded")


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="fail a test that skips for want of a tool or a peer")


def with_skips_failed(report, config):
    if report.skipped and config.getoption("--fail-on-skip"):
        reason = report.longrepr[2]
        if not any(expected in reason for expected in EXPECTED_SKIPS):
            report.outcome, report.longrepr = "failed", f"unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return with_skips_failed((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return with_skips_failed((yield), collector.config)


@pytest.fixture(params=["python", *VARIANTS])
def backend(request, monkeypatch):
    """Runs a test on each set of kernels. Missing compiled ones fail it; `-k python` leaves them out."""
    if request.param in VARIANTS and VARIANTS[request.param].level > _backend.load("baseline").cpu_level():
        pytest.skip(f"this CPU cannot run {request.param}")
    monkeypatch.setattr(_backend, "kernels", _backend.load(request.param))
    return request.param


@pytest.fixture
def undo_ultralytics(monkeypatch):
    """Importing it replaces Pillow's `open` and NumPy's way of printing, which later tests must not see."""
    image = pytest.importorskip("PIL.Image")
    monkeypatch.setattr(image, "open", image.open)
    with np.printoptions():
        yield


@pytest.fixture(scope="session")
def reference():
    """A folder of other projects' files and outputs, which cannot be shipped."""
    if not os.environ.get("PRIORBOX_TEST_DATA"):
        pytest.skip("PRIORBOX_TEST_DATA is not set")
    return Path(os.environ["PRIORBOX_TEST_DATA"]).resolve()


@pytest.fixture
def cli(capfd):
    """Runs the command and returns its status, output and errors."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


@pytest.fixture(scope="session")
def astronaut(reference):
    return priorbox.read_photo(reference / "models" / "astronaut.png")


@pytest.fixture(scope="session")
def yolov8n(reference, tmp_path_factory):
    """A trained model, as Ultralytics exports it by default."""
    path = tmp_path_factory.mktemp("trained") / "yolov8n.onnx"
    path.write_bytes(lzma.decompress((reference / "models" / "yolov8n.onnx.xz").read_bytes()))
    return path
