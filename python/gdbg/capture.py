"""Writes a capture: a model, its variables, and the inputs of some runs. docs/captures.md has the format."""

import json
import os
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

Arrays = Mapping[str, np.ndarray]


@dataclass
class Model:
    """What is the same in every run. The fields are the keys of capture.json."""

    content: bytes
    file: str = "model.pb"
    init: list[str] = field(default_factory=list)
    feeds: Arrays = field(default_factory=dict)
    fetches: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)
    loss: str | None = None
    parameters: list[dict[str, Any]] = field(default_factory=list)
    replica: str | None = None
    notes: list[str] = field(default_factory=list)
    more: dict[str, Any] = field(default_factory=dict)  # any other keys


@dataclass
class Run:
    """One run of the model. Its arrays must be copies, which the program cannot change later."""

    step: int
    feeds: Arrays = field(default_factory=dict)
    state: Arrays = field(default_factory=dict)
    recorded: Arrays = field(default_factory=dict)
    fetches: list[str] | None = None  # None stands for the model's
    targets: list[str] | None = None
    error: str | None = None
    context: Any = None  # the recorder's own, and not written

    @property
    def size(self) -> int:
        return sum(array_size(array) for arrays in (self.feeds, self.state, self.recorded) for array in arrays.values())


@dataclass
class Capture:
    model: Model
    state: Arrays
    runs: Sequence[Run]


def array_size(array: np.ndarray) -> int:
    return array.nbytes + (sum(map(len, array.flat)) if array.dtype == object else 0)


def _storable(value: Any) -> np.ndarray:
    """Strings become `S` arrays, quantized types plain integers, and the floats that NumPy lacks float32."""
    array = np.asarray(value)
    if array.dtype.kind in "OU":
        texts = [text.encode() if isinstance(text, str) else text for text in array.flat]
        return np.array(texts, "S").reshape(array.shape)
    if array.dtype.names:
        return array[array.dtype.names[0]]
    if array.dtype.type.__module__ != "numpy":
        return array.astype(np.int8 if "int" in array.dtype.name else np.float32)
    return array


def write_arrays(file: IO[bytes], arrays: Arrays) -> None:
    """Writes an .npz as the program reads them."""
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, _storable(array), allow_pickle=False)


class _Writer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.made: list[Path] = []

    def create(self, name: str) -> IO[bytes]:
        descriptor = os.open(self.folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self.made.append(self.folder / name)
        return os.fdopen(descriptor, "wb")

    def arrays(self, name: str, arrays: Arrays) -> str | None:
        if not arrays:
            return None
        with self.create(name) as file:
            write_arrays(file, arrays)
        return name

    def run(self, number: int, run: Run) -> dict[str, Any]:
        entry = {
            "step": run.step,
            "feeds": self.arrays(f"runs/{number}.npz", run.feeds),
            "state": self.arrays(f"runs/{number}-state.npz", run.state),
            "recorded": self.arrays(f"runs/{number}-recorded.npz", run.recorded),
            "fetches": run.fetches,
            "targets": run.targets,
            "error": run.error,
        }
        return {key: value for key, value in entry.items() if value is not None}

    def capture(self, capture: Capture) -> None:
        model = capture.model
        (self.folder / "runs").mkdir(0o700)
        self.made.append(self.folder / "runs")
        with self.create(model.file) as file:
            file.write(model.content)
        index = {
            "format": "gdbg capture",
            "version": 1,
            "model": model.file,
            "state": self.arrays("state.npz", capture.state),
            "feeds": self.arrays("feeds.npz", model.feeds),
            **{key: getattr(model, key) for key in ("init", "fetches", "targets", "keys", "loss", "parameters")},
            "replica": model.replica,
            "notes": model.notes,
            **model.more,
            "runs": [self.run(number, run) for number, run in enumerate(capture.runs, 1)],
        }
        with self.create("capture.json") as file:  # last, so that half a capture is never taken for a whole one
            file.write(json.dumps({key: value for key, value in index.items() if value}, indent=1).encode() + b"\n")


def write_capture(folder: Path, capture: Capture) -> None:
    """Fills an empty folder, and makes it private. After a failure it is empty again."""
    folder.chmod(0o700)
    writer = _Writer(folder)
    try:
        writer.capture(capture)
    except BaseException:
        for path in reversed(writer.made):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise
