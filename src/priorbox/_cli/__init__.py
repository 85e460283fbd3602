"""The `priorbox` command."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .arguments import parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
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
