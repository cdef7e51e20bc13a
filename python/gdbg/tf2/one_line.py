"""The record for a program that keeps it on: a Keras callback, and a wrapper for a tf.function."""

import functools
import os
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from gdbg.tf2 import recorder
from gdbg.watch import Watch

Folder = str | os.PathLike[str] | None


def _nothing(*arguments: Any, **keywords: Any) -> None:
    pass


_nothing._is_default = True  # type: ignore[attr-defined]  # so that Keras knows that it need not wait for it


class KerasCallback:
    """Explains the first NaN, Inf or failed step of a `fit`, in Keras 3 or tf_keras. Training then goes on.

    `capture` is the folder to write the capture in. The default is a new temporary one.
    """

    # It has no base class, since each Keras has its own. These are what tf_keras asks of a callback.
    _supports_tf_logs = True
    _chief_worker_only = False
    _implements_train_batch_hooks = _implements_test_batch_hooks = _implements_predict_batch_hooks = _nothing

    def __init__(self, capture: Folder = None) -> None:
        self._watch = Watch.for_one_line(capture)
        self._recorder = None if self._watch.script else recorder.Recorder(self._watch, self._is_fitting)
        self.model: Any = None

    @property
    def capture(self) -> os.PathLike[str] | None:
        """The folder of the capture, once one has been written."""
        return self._watch.capture

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("on_") or name == "set_params":
            return _nothing
        raise AttributeError(f"'KerasCallback' object has no attribute {name!r}")

    def _is_fitting(self) -> bool:
        fit = recorder.keras_frame("fit")  # a fit that raises does not call on_train_end
        return fit is not None and fit.f_locals.get("self") is self.model

    def set_model(self, model: Any) -> None:
        self.model = model

    def on_train_begin(self, logs: Any = None) -> None:
        if self._recorder:
            for loop in self._recorder.loops.live():
                loop.record.restart()  # anything may have been done to the variables since the last fit
            recorder.current.recorder = self._recorder

    def on_train_end(self, logs: Any = None) -> None:
        if self._recorder:
            self._recorder.flush()
            for loop in self._recorder.loops.live():
                with loop.guard():
                    loop.record.check_variables()
            if not self._watch.records and not self._watch.notes:
                self._watch.note("no step of this fit was recorded, so nothing has been checked")
            self._recorder.unfollow_ops()
            recorder.current.recorder = None


class RecordedFunction:
    """What `record_function` returns. Its other attributes are those of the function."""

    def __init__(self, function: Any, own: recorder.Recorder | None) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._recorder = function, own

    @property
    def capture(self) -> os.PathLike[str] | None:
        """The folder of the capture, once one has been written."""
        return self._recorder.watch.capture if self._recorder else None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __get__(self, instance: Any, owner: Any = None) -> "RecordedFunction":
        return RecordedFunction(self._function.__get__(instance, owner), self._recorder)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._recorder is None or recorder.current.recorder is not None:
            return self._function(*arguments, **keywords)
        recorder.current.recorder = self._recorder
        try:
            return self._function(*arguments, **keywords)
        finally:
            recorder.current.recorder = None
            self._recorder.eager.close()


def record_function(function: Callable[..., Any], capture: Folder = None) -> RecordedFunction:
    """Wraps a training step, and explains its first NaN, Inf or failure. The program then goes on.

    The step is a tf.function, or a Python function that calls several or uses a GradientTape eagerly. `capture` is the
    folder to write the capture in. The default is a new temporary one.
    """
    if not callable(function):
        raise TypeError(f"record_function needs a function, not {type(function).__name__}")
    watch = Watch.for_one_line(capture)
    is_traced = isinstance(function, tf.types.experimental.Callable)
    return RecordedFunction(function, None if watch.script else recorder.Recorder(watch, any_function=is_traced))
