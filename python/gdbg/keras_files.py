"""Takes .keras and .h5 files as MODEL: Keras loads each, and the program gets a temporary SavedModel in its place."""

import contextlib
import importlib
import importlib.util
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gdbg.command_line import split
from gdbg.errors import Error
from gdbg.keras_code import find_code
from gdbg.program import program_environment, program_path
from gdbg.watch import interrupts_left_to_child, summary

_ENDINGS = (".keras", ".h5")


@dataclass
class _Description:
    library: str
    config: dict[str, Any]
    has_pickle: bool = False


def run_with_keras_files(words: Sequence[str]) -> int | None:
    """Returns the program's exit status, or None if no operand is a Keras file."""
    if not any(word.endswith(_ENDINGS) for word in words[1:]):
        return None
    parts = list(split(words))
    operands = [
        at for at, flag, _ in parts if not flag and words[at].endswith(_ENDINGS) and not Path(words[at]).is_dir()
    ]
    if not operands:
        return None
    allow_code = any(flag == "--allow-code" for _, flag, _ in parts)
    modules = [value for _, flag, value in parts if flag == "--custom-objects" and value]
    words = list(words)
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the folder is removed
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="gdbg_") as scratch:
        for at in operands:
            folder = Path(scratch, str(at), Path(words[at]).name)
            _convert(Path(words[at]), folder, allow_code, modules)
            words[at] = str(folder)
        with subprocess.Popen([program_path(), *words], env=program_environment()) as program:
            try:
                with interrupts_left_to_child():
                    status = program.wait()
            finally:
                program.terminate()
    return status if status >= 0 else 128 - status


def _convert(path: Path, folder: Path, allow_code: bool, modules: Sequence[str]) -> None:
    description = _describe(path)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with _redirected(1, 2):
        keras = _import(description.library, path)
        objects = {name: value for module in modules for name, value in _custom_objects(module).items()}
        if not allow_code:
            _refuse_code(path, description, {*objects, *keras.saving.get_custom_objects()})
        try:
            model = keras.models.load_model(str(path), custom_objects=objects, compile=False, safe_mode=not allow_code)
        except Exception as error:
            hint = ". If it has layers of your own, give their file with --custom-objects FILE.py"
            unknown = any(words in str(error) for words in ("Unknown ", "Could not locate", "cannot be imported"))
            raise Error(
                f"{path}: Keras cannot load it: {_brief(error)}{hint if unknown else ''}", "InvalidArgument"
            ) from None
        from gdbg.tf2.saved_model import write_saved_model

        try:
            write_saved_model(model, description.config, folder)
        except Exception as error:
            raise Error(f"{path}: no graph can be made of it: {_brief(error)}", "InvalidArgument") from None


def _brief(error: Exception) -> str:
    """Keras wraps the reason in a dump of the whole config."""
    reason = str(error).rpartition("Exception encountered: ")[2].strip()
    return summary(Error(reason)).split(". ")[0][:300].rstrip(".")


def _refuse_code(path: Path, description: _Description, known: set[str]) -> None:
    config = {key: value for key, value in description.config.items() if key != "compile_config"}  # which is not loaded
    found = dict(find_code(config, known)) | ({"weights that may be pickled": False} if description.has_pickle else {})
    if not found:
        return
    things = ", ".join(list(found)[:3]) + (f" and {len(found) - 3} more" if len(found) > 3 else "")
    if all(found.values()):
        raise Error(f"{path} needs {things}. Give your file of such objects with --custom-objects FILE.py", "NotFound")
    raise Error(
        f"{path} holds code, which loading it would run: {things}. If you trust the file, add --allow-code",
        "PermissionDenied",
    )


def _describe(path: Path) -> _Description:
    try:
        with path.open("rb") as file:
            is_hdf5 = file.read(4) == b"\x89HDF"
        if is_hdf5 and zipfile.is_zipfile(path):  # Keras might read the one that has not been checked
            raise ValueError("it is both a zip archive and an HDF5 file")
        version, config, has_pickle = _read_hdf5(path) if is_hdf5 else _read_archive(path)
        if not isinstance(config, dict):
            raise ValueError("its config is not an object")
    except OSError as error:
        raise Error(f"{path}: {error.strerror or error}", "NotFound" if error.errno == 2 else "DataLoss") from None
    except (KeyError, TypeError, ValueError, RecursionError, zipfile.BadZipFile) as error:
        raise Error(f"{path} is not a Keras model: {error.args[0]}", "DataLoss") from None
    # Keras 3 reads most of the older .h5 files too.
    is_old = not version.startswith("3") and (not is_hdf5 or importlib.util.find_spec("tf_keras"))
    return _Description("tf_keras" if is_old else "keras", config, has_pickle)


def _read_archive(path: Path) -> tuple[str, Any, bool]:
    with zipfile.ZipFile(path) as archive:
        version = str(json.loads(archive.read("metadata.json"))["keras_version"])
        return version, json.loads(archive.read("config.json")), "model.weights.npz" in archive.namelist()


def _read_hdf5(path: Path) -> tuple[str, Any, bool]:
    with _import("h5py", path).File(path, "r") as file:
        if "model_config" not in file.attrs:
            raise ValueError("it has weights at most. Save the whole model, with model.save")
        version = file.attrs.get("keras_version") or file.get("model_weights", file).attrs.get("keras_version", "2")
        return (
            version.decode() if isinstance(version, bytes) else str(version),
            json.loads(file.attrs["model_config"]),
            False,
        )


def _import(name: str, path: Path) -> Any:
    try:
        with Path(os.devnull).open("w") as nowhere, _redirected(2, nowhere.fileno()):  # TensorFlow talks of CUDA
            os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
            if name != "h5py":
                with contextlib.suppress(RuntimeError):  # for a second file
                    importlib.import_module("tensorflow").config.set_visible_devices([], "GPU")
            return importlib.import_module(name)
    except ImportError as error:
        raise Error(
            f"{path} needs the package {error.name or name}, which {sys.executable} lacks", "FailedPrecondition"
        ) from None


def _custom_objects(file: str) -> dict[str, Any]:
    """The file's classes, and the functions that it defines itself."""
    name = Path(file).stem
    sys.path.insert(0, str(Path(file).resolve().parent))
    try:
        names = runpy.run_path(file, run_name=name)
    except Exception as error:
        raise Error(f"--custom-objects {file}: {summary(error)}", "InvalidArgument") from None
    return {
        key: value
        for key, value in names.items()
        if hasattr(value, "get_config") or (callable(value) and getattr(value, "__module__", None) == name)
    }


@contextlib.contextmanager
def _redirected(descriptor: int, to: int) -> Iterator[None]:
    saved = os.dup(descriptor)
    os.dup2(to, descriptor)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os.dup2(saved, descriptor)
        os.close(saved)
