"""`python -m gdbg`: runs a script as Python would, under a watch. Any other command is the program's."""

import builtins
import json
import os
import sys
import threading
import types
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, NoReturn

from gdbg import import_hooks
from gdbg.command_line import ScriptCommand, parse_script_command
from gdbg.errors import Error
from gdbg.keras_files import run_with_keras_files
from gdbg.program import exec_program
from gdbg.watch import Stop, Watch, check_capture_folder

_CHECK_STEPS = 200
_GRACE_SECONDS = 5  # for the threads of a script that has been stopped


def main(words: Sequence[str] | None = None) -> NoReturn:
    words = sys.argv[1:] if words is None else words
    try:
        command = parse_script_command(words)
        if command is None:
            status = run_with_keras_files(words)
            if status is None:
                exec_program(words)
            sys.exit(status)
        source = _read_script(command.script)
        check_capture_folder(command.capture)
    except Error as error:
        if "--json" in words:
            print(json.dumps({"error": {"code": error.code, "message": str(error)}}))
        else:
            print(f"gdbg: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(_watch_script(command, source))


def _read_script(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise Error(f"{path}: {error.strerror}", "NotFound") from None


def _watch_script(command: ScriptCommand, source: bytes) -> Any:
    """Returns what to give to sys.exit."""
    last_step = command.runs or (_CHECK_STEPS if command.action == "check" else None)
    watch = Watch(command.action, command.flags, command.capture, last_step=last_step, script=command.script)
    if watch.json:  # by descriptor, so that it holds for C code and child processes too
        sys.stdout.flush()
        os.dup2(2, 1)
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    Watch.launched = watch
    import_hooks.install(watch)

    process = os.getpid()
    status = None
    try:
        _execute(command, source)
    except Stop:
        pass
    except SystemExit as request:
        status = request.code
    except BaseException as error:
        if watch.status is None:  # otherwise it comes of the stop
            _print_exception(error)
        status = 130 if isinstance(error, KeyboardInterrupt) else 1
    if os.getpid() != process:  # the script has forked
        return status
    if watch.status is None and status != 130:
        status = _wait_for_threads() or status
    watch.finish(interrupted=status == 130, failed=status not in (None, 0))
    if watch.status is None:
        return status
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
        timer = threading.Timer(_GRACE_SECONDS, os._exit, [watch.status])
        timer.daemon = True
        timer.start()
    return watch.status


def _execute(command: ScriptCommand, source: bytes) -> None:
    path = str(Path(command.script).absolute())
    module = types.ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(module).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins, __annotations__={})
    sys.modules["__main__"] = module
    sys.argv = [command.script, *command.arguments]
    if not (getattr(sys.flags, "safe_path", False) or sys.flags.isolated):
        sys.path[0] = str(Path(path).resolve().parent)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))


def _print_exception(error: BaseException) -> None:
    """As the interpreter would, without the launcher's frames."""
    traceback = error.__traceback__
    while traceback is not None and traceback.tb_frame.f_code.co_filename == __file__:
        traceback = traceback.tb_next
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error.with_traceback(traceback), traceback
    sys.excepthook(type(error), error, traceback)


def _wait_for_threads() -> int | None:
    """Does what the interpreter does after the script's last line, since another thread may still be training."""
    try:
        threading._shutdown()  # type: ignore[attr-defined]
    except KeyboardInterrupt:
        return 130
    return None
