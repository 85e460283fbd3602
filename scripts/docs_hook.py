"""An MkDocs hook that fills the reference with the commands' own help and with the C headers."""

import argparse
import sys
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src"
HEADERS = "priorbox/priorbox.h", "priorbox/codes.h", "priorbox/priorbox.hpp", "priorbox.h", "priorbox.hpp"


def commands():
    sys.path.append(str(SOURCE))
    from priorbox._cli.arguments import parser

    root = parser()
    subparsers = next(action for action in root._actions if isinstance(action, argparse._SubParsersAction))  # noqa: SLF001
    helps = {command.prog: command.format_help() for command in (root, *subparsers.choices.values())}
    return "\n".join(f"## {name}\n\n```text\n{text}```\n" for name, text in helps.items())


def headers():
    texts = {name: (SOURCE / "priorbox" / "include" / name).read_text("utf-8") for name in HEADERS}
    return "\n".join(f"### {name}\n\n```cpp\n{text}```\n" for name, text in texts.items())


def on_page_markdown(markdown, **_):
    for mark, text in ("<!-- commands -->", commands), ("<!-- headers -->", headers):
        if mark in markdown:
            markdown = markdown.replace(mark, text())
    return markdown
