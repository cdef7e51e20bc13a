"""Finds the program and the library that belong to this package, and starts the program."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from gdbg.errors import Error

_PACKAGE = Path(__file__).resolve().parent


def _find(name: str) -> Path:
    installed = _PACKAGE / "native"
    if installed.is_dir():
        return installed / name
    build = _PACKAGE.parent.parent / "build"
    if not (build / name).exists():
        raise Error(f"{build / name} has not been built: run `ninja -C {build} installed`", "NotFound")
    return build / name


def program_path() -> Path:
    """The program `gdbg`: the one inside the installed package, or in a checkout the one in build/."""
    return _find("gdbg")


def library_path() -> Path:
    """libgdbg, from the same place as the program."""
    return _find("libgdbg.so")


def program_environment() -> dict[str, str]:
    """The environment to start the program in, so that it hands scripts and Keras files to this interpreter."""
    return {"GDBG_PYTHON": sys.executable, **os.environ}


def exec_program(arguments: Sequence[str]) -> NoReturn:
    """Replaces this process with `gdbg ARGUMENTS`."""
    path = program_path()
    sys.stdout.flush()
    sys.stderr.flush()
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(path, ["gdbg", *arguments], program_environment())


def main() -> NoReturn:
    """The `gdbg` that pip puts on the PATH."""
    exec_program(sys.argv[1:])
