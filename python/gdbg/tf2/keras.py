"""Gives the ops of a Functional or Sequential model the lines on which its layers were made.

Keras calls those layers itself, so that the only line of the user's on their stack would be that of `fit`.
"""

import functools
import sys
import weakref
from types import FrameType
from typing import Any

from gdbg.call_sites import Site, current_site
from gdbg.tf_stacks import call_on_behalf, unconverted
from gdbg.watch import Watch, is_users_file

# A module, a class in it, and whether its __init__ is the one that all its kind go through.
_CLASSES = [
    ("keras.src.ops.operation", "Operation", True),
    ("keras.src.layers.layer", "Layer", False),
    ("tf_keras.src.engine.base_layer", "Layer", True),
]
_MODELS = ("/functional.py", "/sequential.py")
_FRAMES_TO_MODEL = 8  # at most, from a layer's call up to the model that makes it

_made_at: dict[int, Site] = {}  # by id, since Keras would save an attribute


def _is_called_by_a_model(frame: FrameType | None) -> bool:
    for _ in range(_FRAMES_TO_MODEL):
        file = frame.f_code.co_filename if frame else ""
        if frame is None or is_users_file(file):
            return False
        if file.endswith(_MODELS):
            return True
        frame = frame.f_back
    return False


@functools.cache
def _hook(cls: Any, makes: bool) -> None:
    initialise, call = cls.__init__, cls.__call__

    @unconverted
    @functools.wraps(initialise)
    def make(layer: Any, /, *arguments: Any, **keywords: Any) -> None:
        if id(layer) not in _made_at:
            _made_at[id(layer)] = current_site()
            weakref.finalize(layer, _made_at.pop, id(layer), None)
        initialise(layer, *arguments, **keywords)

    @unconverted
    @functools.wraps(call)
    def call_layer(layer: Any, /, *arguments: Any, **keywords: Any) -> Any:
        site = _made_at.get(id(layer))
        if site and _is_called_by_a_model(sys._getframe(1)):
            return call_on_behalf(site, call, layer, *arguments, **keywords)
        return call(layer, *arguments, **keywords)

    cls.__call__ = call_layer
    if makes:
        cls.__init__ = make


def install(watch: Watch) -> None:
    if "keras" in sys.modules and (backend := sys.modules["keras"].backend.backend()) != "tensorflow":
        watch.note(f"Keras has the {backend} back end, and its fit is recorded only with TensorFlow's")
        return
    for module, name, makes in _CLASSES:
        if module in sys.modules:
            _hook(getattr(sys.modules[module], name), makes)
