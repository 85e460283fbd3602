"""The `priorbox` command."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from .arguments import parser


def _terminated(number: int, frame: object) -> None:
    """As an exception, so that a half-written file is removed on the way out."""
    raise SystemExit(128 + number)


def main(argv: Sequence[str] | None = None) -> int:
    if sys.stdout is None:  # It was closed before the start.
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # Class names can have letters that the terminal lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    with suppress(ValueError):  # Only the main thread may.
        signal.signal(signal.SIGTERM, _terminated)
    try:
        arguments = parser().parse_args(argv)
        module, function = arguments.run.split(".")  # Imported only now, so that each command starts quickly.
        status: int = getattr(import_module(f".{module}", __name__), function)(arguments) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "out of memory"
    except (ValueError, TypeError, ImportError) as error:
        message = str(error)
    print("priorbox: error:", *message.split(), file=sys.stderr)
    return 2
