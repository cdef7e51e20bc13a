"""What is done about the records of a process: the capture is written, and the program replays it and answers.

This module imports no NumPy, so that a script can still choose its threads through the environment.
"""

import _thread
import contextlib
import functools
import itertools
import json
import os
import shlex
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from gdbg.errors import Error
from gdbg.program import program_environment, program_path

if TYPE_CHECKING:
    from gdbg.record import Record

_SWALLOWED_STOPS = 20  # after which a script that catches everything is ended outright
_NOT_THE_USERS = (str(Path(__file__).parent), *(sysconfig.get_path(name) for name in ("stdlib", "purelib")), "<frozen")


class Stop(BaseException):
    """Unwinds a script whose answer has been given, as Ctrl-C would."""


@functools.cache
def is_users_file(path: str) -> bool:
    return not path.startswith(_NOT_THE_USERS) and "site-packages" not in path and "dist-packages" not in path


def users_line() -> str:
    """The innermost line of the user's own code that is running, as in "train.py:41"."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        if is_users_file(frame.f_code.co_filename):
            return f"{Path(frame.f_code.co_filename).name}:{line}"
    return "an unknown line"


def check_capture_folder(folder: Path | None) -> None:
    """Refuses now a folder that would be refused after an hour's training."""
    if folder is None:
        return
    try:
        if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
            raise Error(f"{folder} is in the way: a capture needs a new or empty folder", "AlreadyExists")
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
    except OSError as error:
        raise Error(f"{folder}: {error.strerror}", "PermissionDenied") from None
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise Error(f"a capture cannot be written in {nearest}", "PermissionDenied")


class Watch:
    """The launcher has one for the whole script, which it stops. A one-line form has its own, and stops nothing."""

    launched: ClassVar["Watch | None"] = None

    def __init__(
        self,
        action: str,
        flags: Sequence[str] = (),
        capture: Path | None = None,
        last_step: int | None = None,
        script: str | None = None,
    ) -> None:
        self.action, self.flags, self.last_step, self.script = action, list(flags), last_step, script
        self.json = "--json" in flags
        self.records: list[Record] = []
        self.notes: list[str] = []
        self.at_end: list[Callable[[], None]] = []  # for a recorder that still has a step open
        self.status: int | None = None  # gdbg's exit status, once there is an answer
        self.capture: Path | None = None  # the last one written
        self._wanted_folder = capture
        self._folder = Path.cwd()  # of the paths in the flags
        self._output = os.dup(1) if script else None
        self._errors = os.dup(2) if script else None
        self._lock = threading.RLock()
        self._stops = 0
        self._holding = 0

    @classmethod
    def for_one_line(cls, capture: str | os.PathLike[str] | None = None) -> "Watch":
        """The watch for a callback or a wrapper. Under the launcher it is the launcher's."""
        if cls.launched is not None:
            return cls.launched
        return cls("why", capture=None if capture is None else Path(capture).absolute())

    def say(self, text: str) -> None:
        _flush()
        if self._errors is None:
            print(f"gdbg: {text}", file=sys.stderr, flush=True)
        else:
            os.write(self._errors, f"gdbg: {text}\n".encode(errors="replace"))

    def note(self, sentence: str) -> None:
        """Says, once, what is not captured."""
        if sentence not in self.notes:
            self.notes.append(sentence)
            self.say(sentence)

    @contextlib.contextmanager
    def guard(self, what: str) -> Iterator[None]:
        """Turns an exception in gdbg's own work into a note, so that the program goes on."""
        try:
            yield
        except Exception as error:
            self.note(f"{what}: {summary(error)}")

    @property
    def wants_stop(self) -> bool:
        """Whether the script is the launcher's, and has had its answer."""
        return self.script is not None and self.status is not None

    @contextlib.contextmanager
    def holding_stop(self) -> Iterator[None]:
        """For code that an exception must not leave, such as a callback from a framework's own thread."""
        self._holding += 1
        try:
            yield
        finally:
            self._holding -= 1

    def stop_if_answered(self) -> None:
        """Unwinds the script, if `wants_stop`."""
        if not self.wants_stop or self._holding:
            return
        assert self.status is not None
        self._stops += 1
        if self._stops > _SWALLOWED_STOPS:
            _flush()
            os._exit(self.status)
        if threading.current_thread() is threading.main_thread():
            raise Stop
        _thread.interrupt_main()
        raise SystemExit  # which ends a thread quietly

    def fault(self, record: "Record", what: str, failed: bool = False) -> None:
        """Explains what has gone bad in a record."""
        with self._lock:
            if self.status is None or self.script is None:
                self.say(f"{what} of {record.name}{record.position}.")
                self.status = 130  # if Ctrl-C cuts the answer short
                self.status = self._explain(record, what, failed)
        self.stop_if_answered()

    def enough(self, record: "Record") -> None:
        """A record has reached `last_step`."""
        record.check_variables()
        with self._lock:
            if self.status is None:
                self.status = self._conclude(f"was stopped after step {record.step}") or 0
        self.stop_if_answered()

    def finish(self, interrupted: bool, failed: bool) -> None:
        """The script has ended. Sets `status`, unless the script's own is to stand."""
        self._holding += 1
        for callback in () if interrupted else self.at_end:
            with self.guard("the last step could not be recorded"):
                callback()
        for record in self.records:
            if self.status is None and not interrupted:
                with self.guard(f"the variables of {record.name} could not be checked at its end"):
                    record.check_variables()
        if self.status is None:
            ending = "was interrupted" if interrupted else "failed" if failed else "has ended"
            status = self._conclude(ending, interrupted)
            self.status = None if interrupted or failed else status

    def _explain(self, record: "Record", what: str, failed: bool) -> int:
        found = 3 if failed else 1
        if not self._write(record, is_fault=True):
            message = f"{what} of {record.name}, which could not be captured"
            self._print_json({"error": {"code": "Unimplemented", "message": message}, "notes": self.notes})
            return found
        if self.action == "run" or (self.script is None and _has_terminal()):
            commands = [] if {"-ex", "-x", "--batch"} & set(self.flags) else ["-ex", "hunt"]
            return self._replay("run", *commands)
        status = self._replay(self.action)
        if status == 0:
            self.say(f"That is no all-clear: in the program itself {what}, and the replay has not shown why.")
        return status or found

    def _conclude(self, ending: str, interrupted: bool = False) -> int | None:
        """Nothing has gone bad. Returns the program's exit status, if it is run."""
        records = [record for record in self.records if record.step]
        self.say(self._statement(ending, records, interrupted))
        replay = not interrupted and self.action != "why"
        if replay or self._wanted_folder:
            longest = max((record for record in records if record.active), key=lambda r: r.step, default=None)
            if longest and self._write(longest) and replay:
                return self._replay(self.action)
        watched = [{"name": record.name, "steps": record.step, "loss": record.saw_loss} for record in records]
        self._print_json({"watched": watched, "notes": self.notes})
        return None

    def _statement(self, ending: str, records: Sequence["Record"], interrupted: bool) -> str:
        if records:
            lines = [f"{self.script} {ending}, with no NaN or Inf in what was watched:"]
            for record in records:
                steps = "step 1" if record.step == 1 else f"steps 1 to {record.step}"
                lines.append(f"  {record.name}, {steps}: the {'loss and the ' if record.saw_loss else ''}variables")
            if interrupted:
                lines.append("The variables have not been checked since their last snapshot.")
            if self.action == "why":
                lines.append(f"The tensors inside a step were not. `gdbg check {self.script}` looks at those.")
        else:
            lines = [
                f"{self.script} {ending}, and no training step was recorded, so nothing has been checked.",
                "gdbg records Keras's fit, TensorFlow's functions and sessions, and PyTorch, but no child process.",
            ]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def _write(self, record: "Record", is_fault: bool = False) -> bool:
        from gdbg.capture import write_capture

        with self.guard(f"{record.name} could not be captured"):
            capture = record.capture()
            if capture is None:
                return False
            folder = self._new_folder()
            write_capture(folder, capture)
            self.capture = folder
            first, last = capture.runs[0].step, capture.runs[-1].step
            del capture
            if is_fault and first < last and record.capture_from_the_fault and _replay_departs(folder):
                first = self._start_at_the_fault(record, folder, first)
            steps = f"Step {last} is" if first == last else f"Steps {first} to {last} are"
            self.say(f"{steps} captured. To debug: gdbg run {shlex.quote(str(folder))}")
            return True
        return False

    def _start_at_the_fault(self, record: "Record", folder: Path, first: int) -> int:
        """Puts a shorter capture in the place of one that starts at step `first`. Returns where that one starts."""
        from gdbg.capture import write_capture

        with self.guard(f"a replay from step {first} drifts from the program, and none can start later"):
            assert record.capture_from_the_fault is not None
            capture = record.capture_from_the_fault()
            if capture.runs[0].step > first:
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    write_capture(Path(scratch), capture)
                    longer = folder / f"from_step_{first}"
                    parts = [path for path in folder.iterdir() if path.name != Path(scratch).name]
                    longer.mkdir(0o700)
                    for path in parts:
                        path.rename(longer / path.name)
                    for path in Path(scratch).iterdir():
                        path.rename(folder / path.name)
                self.say(
                    f"A replay from step {first} drifts from the program, so it starts later. {longer} has that one."
                )
                return capture.runs[0].step
        return first

    def _new_folder(self) -> Path:
        wanted = self._wanted_folder
        if wanted is None:
            return Path(tempfile.mkdtemp(prefix="gdbg_capture_"))
        wanted.parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):  # another worker, or an earlier job, may have taken the name
            folder = wanted if number == 1 else wanted.with_name(f"{wanted.name}-{number}")
            with contextlib.suppress(FileExistsError):
                folder.mkdir(0o700)
                return folder
            with contextlib.suppress(OSError):
                if folder.stat().st_uid == os.getuid() and not any(folder.iterdir()):
                    return folder
        raise AssertionError

    def _replay(self, action: str, *commands: str) -> int:
        _flush()
        # In a notebook only sys.stdout reaches the user.
        relayed = self.script is None and action != "run"
        try:
            process = subprocess.Popen(
                [program_path(), action, str(self.capture), *self.flags, *commands],
                stdin=None if action == "run" else subprocess.DEVNULL,
                stdout=subprocess.PIPE if relayed else self._output,
                stderr=subprocess.STDOUT if relayed else self._errors,
                cwd=self._folder if self.script else None,
                env=program_environment(),
                text=True,
                errors="replace",
            )
        except (OSError, Error) as error:
            self.say(f"the replay could not be started: {error}")
            return 2
        with process, interrupts_left_to_child(self.script is not None or action == "run"):
            for line in process.stdout or ():
                print(line, end="", flush=True)
            status = process.wait()
        return status if status >= 0 else 128 - status

    def _print_json(self, answer: dict[str, Any]) -> None:
        if self.json and self._output is not None:
            os.write(self._output, json.dumps(answer).encode() + b"\n")


def _replay_departs(folder: Path) -> bool:
    words = [str(program_path()), "run", str(folder), "--batch"]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    except OSError:
        return False
    return b"the replay departs" in done.stderr


def summary(error: BaseException) -> str:
    """An exception in one line."""
    lines = str(error).strip().splitlines() or [""]
    return lines[0] if isinstance(error, Error) else f"{type(error).__name__}: {lines[0]}"


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):  # the script may have closed or replaced it
            stream.flush()


def _has_terminal() -> bool:
    """Whether someone is there to use the debugger: not in a notebook, a pipe or a background job."""
    try:
        return sys.stdin.isatty() and sys.stdout.isatty() and os.tcgetpgrp(0) == os.getpgrp()
    except (AttributeError, OSError, ValueError):
        return False


@contextlib.contextmanager
def interrupts_left_to_child(wanted: bool = True) -> Iterator[None]:
    """The terminal sends Ctrl-C to both processes, and it is meant for the debugger."""
    before = signal.getsignal(signal.SIGINT)
    if not wanted or before is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
