"""Finds what, in a Keras file's description of its model, would run code when it is loaded.

Keras's own safe mode does not cover .h5 files, and some versions import any module that a .keras file names. So this
allows what is known to be harmless, and names the rest.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

_KERAS_MODULE = re.compile(
    r"(tf_)?keras(\.(src\.)?(legacy\.)?(activations|applications|constraints|dtype_policies|engine|initializers|layers"
    r"|losses|metrics|mixed_precision|models|ops|optimizers|quantizers|regularizers)(\.\w+)*)?"
)
_CLASSES_WITH_CODE = {"Lambda", "__lambda__", "TensorFlowOpLayer", "TFSMLayer", "TorchModuleWrapper"}
# tf_keras makes a layer of each TensorFlow function that is called on a symbolic tensor.
_OP_LAYERS = {"TFOpLambda", "SlicingOpLambda"}
_ARITHMETIC = re.compile(r"(compat\.v1\.)?((__operators__|math|nn|linalg|image|signal|strings|dtypes|random)\.)?(\w+)")
_NOT_ARITHMETIC = re.compile(r"print|Print|py_func\w*|numpy_function|(load|read|write|enable|disable)_\w+|[A-Z]\w+")


def find_code(config: Any, known: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Yields a description of each such thing, and whether it is a custom object. `known` names the user's own."""
    if isinstance(config, list):
        for item in config:
            yield from find_code(item, known)
    elif isinstance(config, dict):
        if "class_name" in config and (found := _judge(config, known)):
            yield found
        else:
            yield from find_code(list(config.values()), known)


def _judge(entry: dict[str, Any], known: Collection[str]) -> tuple[str, bool] | None:
    kind, inner, module = str(entry["class_name"]), entry.get("config"), entry.get("module")
    settings = inner if isinstance(inner, dict) else {}
    named = f" {settings['name']!r}" if "name" in settings else ""
    names = {kind.rpartition(">")[2], str(entry.get("registered_name")).rpartition(">")[2]}
    if names & _CLASSES_WITH_CODE:
        return ("a Python lambda" if kind == "__lambda__" else f"the {kind!r} layer{named}"), False
    if names & _OP_LAYERS:
        function = _ARITHMETIC.fullmatch(str(settings.get("function")))
        if not function or _NOT_ARITHMETIC.fullmatch(function[4]):
            return f"a call of tf.{settings.get('function')!s:.80}", False
    wanted = str(inner) if kind == "function" else kind
    if module is None or str(inner if kind == "function" else entry.get("registered_name")) in known:
        return None  # Keras looks it up in its own tables
    if _KERAS_MODULE.fullmatch(str(module)) and wanted.isidentifier():
        return None
    return f"{wanted!r} of the module {module!r}", True
