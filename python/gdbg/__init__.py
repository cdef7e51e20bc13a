"""gdb for computation graphs, from Python.

This package captures what a program computes, and the C code diagnoses it. Importing it imports no framework: each name
below is loaded when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

# A public name has a line here, for type checkers, and a line in _MODULES.
if TYPE_CHECKING:
    from gdbg.errors import Error as Error
    from gdbg.pytorch import record_module as record_module
    from gdbg.session import Answer as Answer
    from gdbg.session import Session as Session
    from gdbg.tf1.wrapper import LocalCLIDebugHook as LocalCLIDebugHook
    from gdbg.tf1.wrapper import LocalCLIDebugWrapperSession as LocalCLIDebugWrapperSession
    from gdbg.tf1.wrapper import NodeStepper as NodeStepper
    from gdbg.tf1.wrapper import has_inf_or_nan as has_inf_or_nan
    from gdbg.tf2.one_line import KerasCallback as KerasCallback
    from gdbg.tf2.one_line import record_function as record_function

_MODULES = {
    "Error": "gdbg.errors",
    "Answer": "gdbg.session",
    "Session": "gdbg.session",
    "KerasCallback": "gdbg.tf2.one_line",
    "record_function": "gdbg.tf2.one_line",
    "LocalCLIDebugHook": "gdbg.tf1.wrapper",
    "LocalCLIDebugWrapperSession": "gdbg.tf1.wrapper",
    "NodeStepper": "gdbg.tf1.wrapper",
    "has_inf_or_nan": "gdbg.tf1.wrapper",
    "record_module": "gdbg.pytorch",
}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gdbg' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
