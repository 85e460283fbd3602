"""Runs the examples in the docs.

A page's `python` blocks run in order as one doctest or script. In `console` blocks, each `$ priorbox` line
runs, and must print the lines that follow it, where `...` stands for anything.
"""

import doctest
import re
import runpy
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import priorbox

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def stand_ins():
    """The examples' `session` is a YOLOv8 that sees one dog in their `photo`."""
    output = np.zeros((1, 84, 8400), np.float32)
    output[0, :4], output[0, 4 + 16, 5000] = [[320], [320], [200], [100]], 0.9
    return {"session": SimpleNamespace(run=lambda names, feed: [output]), "feed": {}, "photo": np.zeros((720, 1280, 3))}


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "data", tmp_path / "data"))
    names = stand_ins()
    for language, text in blocks(page):
        if language == "console":
            for command, expected in re.findall(r"^\$ priorbox (.*)\n((?:[^$].*\n|\n)*)", text, re.M):
                status, out, errors = cli(*shlex.split(command))
                assert status == 0, errors
                assert not expected or doctest.OutputChecker().check_output(expected, out + errors, FLAGS), out
        elif text.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed == 0
            names = test.globs
        else:
            exec(text, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_of_presets_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "preset_table.py"))
    assert script["current_page"]() == script["PAGE"].read_text("utf-8"), "run scripts/preset_table.py"


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: priorbox\.(\w+)", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(priorbox.__all__)
    assert all(getattr(priorbox, name) is not None for name in listed)
