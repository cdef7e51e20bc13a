"""gdbg.Session: a model file on gdbg's own runtime, with NumPy in and out and no framework."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gdbg.capture import write_arrays
from gdbg.errors import Error
from gdbg.library import NativeSession, Request, Tensor, Ui
from gdbg.program import program_environment, program_path

Feeds = Mapping[str, Any]
Names = str | Sequence[str]
AnyPath = str | os.PathLike[str]

_BAD_INPUT, _INTERRUPTED = 2, 130


class Answer(dict[str, Any]):
    """What a command says: a dict with the keys of its JSON, which prints as its page."""

    def __init__(self, members: Mapping[str, Any], text: str) -> None:
        super().__init__(members)
        self.text = text

    def __str__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:  # for notebooks
        printer.text(str(self))


def _error_of(members: Mapping[str, Any]) -> Error:
    details = dict(members["error"])
    return Error(details.pop("message"), details.pop("code"), details)


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _leaves(fetches: Any) -> Iterator[str]:
    if isinstance(fetches, str):
        yield fetches
    elif isinstance(fetches, Mapping | list | tuple):
        for part in fetches.values() if isinstance(fetches, Mapping) else fetches:
            yield from _leaves(part)
    else:
        raise TypeError(f"a fetch is a tensor's name, or a list, tuple or dict of fetches, not {fetches!r}")


def _fill(fetches: Any, values: Iterator[np.ndarray]) -> Any:
    if isinstance(fetches, str):
        return next(values)
    if isinstance(fetches, Mapping):
        return {key: _fill(part, values) for key, part in fetches.items()}
    parts = [_fill(part, values) for part in fetches]
    return fetches._make(parts) if hasattr(fetches, "_make") else type(fetches)(parts)


def _as_flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, given in options.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                yield f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")


class Session:
    """Opens any model that the program does. The options are its flags of the same names."""

    def __init__(
        self,
        path: AnyPath,
        *,
        init: Names = (),
        checkpoint: AnyPath | None = None,
        tags: str | None = None,
        signature: str | None = None,
        device: str | None = None,
        seed: int = 0,
        threads: int | None = None,
        allow_writes: bool = False,
    ) -> None:
        self.path = Path(path).absolute()
        self._init = _names(init)
        self._options: dict[str, Any] = {
            "checkpoint": checkpoint and Path(checkpoint).absolute(),
            "tags": tags,
            "signature": signature,
            "device": device,
            "seed": seed,
            "threads": threads,
            "allow_writes": allow_writes,
        }
        self._latest: Request | None = None
        self._native = None if self._needs_program() else self._open()

    def _needs_program(self) -> bool:
        return (self.path / "capture.json").is_file() or (self.path.suffix in (".keras", ".h5") and self.path.is_file())

    def _open(self) -> NativeSession:
        native = NativeSession(self.path, prints=True, **{key: value for key, value in self._options.items() if value})
        for node in self._init:
            native.run(Request({}, [], [node]))
        native.start_queue_runners()
        native.wrap(Ui.CALLS)
        return native

    def _live(self) -> NativeSession:
        if self._native is None:
            raise Error(f"{self.path} has only the calls why, check and diff", "FailedPrecondition")
        return self._native

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels the runs in progress, and removes the dumps."""
        if self._native:
            self._native.close()

    @property
    def outputs(self) -> list[str]:
        """The tensors that `run` fetches by default."""
        return self._live().outputs()

    def run(
        self, fetches: Any = None, feeds: Feeds | None = None, targets: Names = (), timeout: float | None = None
    ) -> Any:
        """Does one run. `fetches` is a name, or a list, tuple or dict of fetches, and the result has its form.

        With no fetches or targets, it returns a dict of the model's outputs. `timeout` is in seconds.
        """
        if fetches is None:
            fetches = [] if targets else {name: name for name in self.outputs}
        values = {name: self._feed(name, value) for name, value in (feeds or {}).items()}
        timeout_ms = 0 if timeout is None else max(1, round(timeout * 1000))
        self._latest = Request(values, [*_leaves(fetches)], _names(targets), timeout_ms)
        return _fill(fetches, (tensor.array() for tensor in self._live().run(self._latest)))

    def _feed(self, name: str, value: Any) -> Tensor:
        dtype = self._live().dtype_of(name)
        try:
            tensor = Tensor.of(value)
            return tensor.cast(dtype) if dtype else tensor
        except Error as error:
            raise Error(f"the feed '{name}': {error}", error.code) from None

    def execute(self, command: str) -> Answer:
        """Executes a command, such as "lt" or "goto 3\\npt loss", at the end of the latest run."""
        text, members, failed = self._live().execute(command)
        if failed:
            raise _error_of(members)
        return Answer(members, text)

    def why(self, tensor: str | None = None, feeds: Feeds | None = None, **flags: Any) -> Answer:
        """Explains the NaN or Inf in a tensor, or whatever has come to harm in the latest run.

        Before the first run, or with feeds or flags, it is `gdbg why` on a fresh copy of the model.
        """
        command = "why" if tensor is None else f"why {_word(tensor)}"
        if self._latest and feeds is None and not flags:
            return self.execute(command)
        return self._ask("why", [], feeds, flags | ({} if tensor is None else {"ex": command}))

    def check(self, feeds: Feeds | None = None, **flags: Any) -> Answer:
        """Says what is wrong with the runs so far, though they have no NaN to show.

        Before the first run, or with feeds or flags, it is `gdbg check` on a fresh copy of the model.
        """
        if self._latest and feeds is None and not flags:
            return self.execute("check")
        return self._ask("check", [], feeds, flags)

    def diff(self, other: "Session | AnyPath", feeds: Feeds | None = None, **flags: Any) -> Answer:
        """Finds where this model and another part, both as their files have them. By default on the latest feeds."""
        if isinstance(other, Session):
            differing = [
                key for key in ("checkpoint", "tags", "signature") if other._options[key] != self._options[key]
            ]
            if differing:
                raise Error(f"diff opens both models alike, and these have another {differing[0]}", "InvalidArgument")
            flags = {"init": [*dict.fromkeys([*self._init, *other._init])], **flags}
            if other._options["device"] != self._options["device"]:
                devices = ",".join(side._options["device"] or "CPU:0" for side in (self, other))
                flags = {"device": None, "devices": devices, **flags}
        if feeds is None and self._latest:
            feeds = {name: value.array() for name, value in self._latest.feeds.items() if value}
        return self._ask("diff", [other.path if isinstance(other, Session) else Path(other).absolute()], feeds, flags)

    def _ask(self, action: str, others: Sequence[Path], feeds: Feeds | None, flags: Mapping[str, Any]) -> Answer:
        with tempfile.TemporaryDirectory(prefix="gdbg_") as folder:
            page, arrays = Path(folder, "page"), Path(folder, "feeds.npz")
            if feeds:
                with arrays.open("wb") as file:
                    write_arrays(file, feeds)
            options = {**self._options, "init": self._init, "feeds": arrays if feeds else None, **flags}
            words = [action, "--json", f"--transcript={page}", *_as_flags(options), self.path, *others]
            done = subprocess.run(
                [str(word) for word in (program_path(), *words)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=program_environment(),
                encoding="utf-8",
                errors="replace",
            )
            text = page.read_text("utf-8", "replace") if page.exists() else ""
        sys.stderr.write(done.stderr)
        if done.returncode == _INTERRUPTED:
            raise KeyboardInterrupt
        if not done.stdout.strip():
            raise Error(f"gdbg {action} ended with the status {done.returncode}, and no answer", "Internal")
        members = json.loads(done.stdout.rstrip("\n").rpartition("\n")[2])
        # A run's failure is an answer to `why`, and to nothing else.
        if "error" in members and (action != "why" or done.returncode == _BAD_INPUT):
            raise _error_of(members)
        return Answer(members, text)


def _word(name: str) -> str:
    """A name as one word of a command."""
    quote = "'" if '"' in name else '"'
    return f"{quote}{name}{quote}" if {*" \t\"'\\>"} & {*name} else name
