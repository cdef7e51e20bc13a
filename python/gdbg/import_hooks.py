"""Starts each framework's recorder once the script has imported that framework, and not before."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from gdbg.watch import Watch

# A framework, and a module whose `install(watch)` is called after it has been imported.
RECORDERS: list[tuple[str, str]] = [
    # TensorFlow
    ("tensorflow", "gdbg.tf2.recorder"),
    ("keras", "gdbg.tf2.keras"),
    ("tf_keras", "gdbg.tf2.keras"),
    ("tensorflow", "gdbg.tf1.patches"),
    # PyTorch
    ("torch", "gdbg.pytorch"),
]


class _Finder:
    """Lets the other finders find a framework, and learns when its import has ended."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.waiting = list(RECORDERS)
        self.depth = 0  # frameworks import one another, and none is whole until the outermost import ends

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if all(name != framework for framework, _ in self.waiting):
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader is not None:
                    loader: Any = _Loader(self, spec.loader)
                    spec.loader = loader
                return spec
        return None

    def install_recorders(self) -> None:
        while self.depth == 0 and (ready := [row for row in self.waiting if row[0] in sys.modules]):
            framework, recorder = ready[0]
            self.waiting.remove(ready[0])
            with self.watch.guard(f"gdbg cannot record this version of {framework}"):
                importlib.import_module(recorder).install(self.watch)


class _Loader:
    def __init__(self, finder: _Finder, loader: Any) -> None:
        self._finder, self._loader = finder, loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._finder.depth += 1
        try:
            self._loader.exec_module(module)
        finally:
            self._finder.depth -= 1
        self._finder.install_recorders()


def install(watch: Watch) -> None:
    finder = _Finder(watch)
    sys.meta_path.insert(0, finder)
    finder.install_recorders()
