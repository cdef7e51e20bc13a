"""Gives the ops of a Functional or Sequential model the lines on which its layers were made.

Keras calls those layers itself, so that the only line of the user's on their stack would be that of `fit`.
"""

import functools
import sys
import weakref
from types import FrameType
from typing import Any

from gdbg.call_sites import Site, current_site
from gdbg.watch import Watch, is_users_file

_CLASSES = [
    ("keras.src.ops.operation", "Operation"),
    ("keras.src.layers.layer", "Layer"),
    ("tf_keras.src.engine.base_layer", "Layer"),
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
def _hook(cls: Any) -> None:
    from gdbg.tf_stacks import call_on_behalf, unconverted  # only now, since Keras may do without TensorFlow

    new, call = cls.__new__, cls.__call__  # not __init__, whose signature Keras reads

    @unconverted
    @functools.wraps(new)
    def make(*arguments: Any, **keywords: Any) -> Any:
        layer = new(*arguments, **keywords)
        if id(layer) not in _made_at:
            _made_at[id(layer)] = current_site()
            weakref.finalize(layer, _made_at.pop, id(layer), None)
        return layer

    @unconverted
    @functools.wraps(call)
    def call_layer(layer: Any, /, *arguments: Any, **keywords: Any) -> Any:
        site = _made_at.get(id(layer))
        if site and _is_called_by_a_model(sys._getframe(1)):
            return call_on_behalf(site, call, layer, *arguments, **keywords)
        return call(layer, *arguments, **keywords)

    cls.__new__, cls.__call__ = staticmethod(make), call_layer


def install(watch: Watch) -> None:
    if "keras" in sys.modules and (backend := sys.modules["keras"].backend.backend()) != "tensorflow":
        watch.note(f"Keras has the {backend} back end, and its fit is recorded only with TensorFlow's")
        return
    for module, name in _CLASSES:
        if module in sys.modules:
            _hook(getattr(sys.modules[module], name))
