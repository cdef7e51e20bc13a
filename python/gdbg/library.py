"""libgdbg through ctypes. include/gdbg/gdbg.h says what each call does."""

import atexit
import contextlib
import ctypes
import enum
import functools
import json
import os
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdbg.errors import Error
from gdbg.program import library_path

_STRING, _RESOURCE, _VARIANT = 7, 20, 21
_DETAILS = ("node", "function", "origin", "queue", "thread", "suggestions")

_OnMessage = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p, c_size_t)
_OnRunStart = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
_TensorFilter = ctypes.CFUNCTYPE(c_bool, c_void_p, c_void_p, c_size_t, c_void_p)


class Ui(enum.IntEnum):
    DEFAULT, CURSES, READLINE, NONE, CALLS = range(5)


class Action(enum.IntEnum):
    DEBUG, PLAIN, PROFILE, STEP = range(1, 5)


class _Sized(ctypes.Structure):
    def __init__(self, **members: Any) -> None:
        super().__init__(ctypes.sizeof(self), **members)


class _SessionOptions(_Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        *((name, c_char_p) for name in ("checkpoint", "tags", "signature", "device")),
        ("seed", c_uint64),
        ("threads", c_uint32),
        ("allow_writes", c_uint32),
        ("on_message", _OnMessage),
        ("context", c_void_p),
    )


class _DebugOptions(_Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        *((name, c_char_p) for name in ("dump_root", "log_usage", "thread_name_filter")),
        ("dump_limit", c_uint64),
        ("history_limit", c_uint64),
        ("ui_type", c_int),
        ("keep_dumps", c_uint32),
        ("on_session_init", c_void_p),
        ("on_run_start", _OnRunStart),
        ("on_run_end", c_void_p),
        ("context", c_void_p),
    )


class _Request(_Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("feeds", POINTER(c_char_p)),
        ("feed_values", POINTER(c_void_p)),
        ("feed_count", c_size_t),
        ("fetches", POINTER(c_char_p)),
        ("fetch_count", c_size_t),
        ("targets", POINTER(c_char_p)),
        ("target_count", c_size_t),
        ("timeout_ms", c_uint64),
        ("thread_name", c_char_p),
    )


class _Timing(ctypes.Structure):
    _fields_ = (
        ("node", c_void_p),
        ("device", c_char_p),
        ("iteration", c_int64),
        ("start", c_double),
        ("seconds", c_double),
        ("output_bytes", c_uint64),
    )


_P = c_void_p
# What each call returns, and then what it takes. `Error` stands for a status.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "status_code": (c_int, _P),
    "status_message": (c_char_p, _P),
    "status_detail": (c_char_p, _P, c_int),
    "status_free": (None, _P),
    "error_name": (c_char_p, c_int),
    "dtype_name": (c_char_p, c_int),
    "tensor_new": (Error, c_int, _P, c_size_t, _P, c_size_t, _P),
    "tensor_new_strings": (Error, _P, c_size_t, _P, _P, c_size_t, _P),
    "tensor_cast": (Error, _P, c_int, _P),
    "tensor_retain": (_P, _P),
    "tensor_release": (None, _P),
    "tensor_dtype": (c_int, _P),
    "tensor_rank": (c_size_t, _P),
    "tensor_dims": (POINTER(c_int64), _P),
    "tensor_data": (_P, _P),
    "tensor_size": (c_size_t, _P),
    "tensor_string": (_P, _P, c_size_t, _P),
    "graph_find_tensor": (Error, _P, c_char_p, _P, _P),
    "node_name": (c_char_p, _P),
    "node_op": (c_char_p, _P),
    "node_output_dtype": (c_int, _P, c_size_t),
    "metadata_count": (c_size_t, _P),
    "metadata_timing": (POINTER(_Timing), _P, c_size_t),
    "metadata_free": (None, _P),
    "call_watch": (Error, _P, c_char_p, c_char_p, c_char_p),
    "page_text": (c_char_p, _P),
    "page_json": (c_char_p, _P),
    "page_failed": (c_bool, _P),
    "page_free": (None, _P),
    "partial_free": (None, _P),
    "session_open": (Error, c_char_p, _P, _P),
    "session_open_bytes": (Error, c_char_p, c_size_t, _P, _P),
    "session_close": (Error, _P),
    "session_free": (None, _P),
    "session_graph": (_P, _P),
    "session_extend": (Error, _P, c_char_p, c_size_t),
    "session_list_outputs": (Error, _P, _P),
    "session_list_unsupported": (Error, _P, _P),
    "session_get_variable": (Error, _P, c_char_p, _P),
    "session_set_variable": (Error, _P, c_char_p, _P),
    "session_start_queue_runners": (Error, _P),
    "session_run": (Error, _P, _P, _P, _P),
    "session_partial_run_setup": (Error, _P, _P, _P),
    "session_partial_run": (Error, _P, _P, _P, _P, _P),
    "session_wrap": (Error, _P, _P, _P),
    "session_is_debugging": (c_bool, _P),
    "session_add_tensor_filter": (Error, _P, c_char_p, _TensorFilter, _P),
    "session_add_tensor_filter_expression": (Error, _P, c_char_p, c_char_p),
    "session_invoke_node_stepper": (Error, _P, _P, c_bool, _P),
    "session_execute": (Error, _P, c_char_p, _P),
}


def _raise_status(status: Any, *_: Any) -> Any:
    if not status:
        return None
    details: dict[str, Any] = {
        key: _text(value) for index, key in enumerate(_DETAILS) if (value := _c.gdbg_status_detail(status, index))
    }
    if "suggestions" in details:
        details["suggestions"] = details["suggestions"].splitlines()
    error = Error(
        _text(_c.gdbg_status_message(status)), _text(_c.gdbg_error_name(_c.gdbg_status_code(status))), details
    )
    _c.gdbg_status_free(status)
    raise error


def _load() -> ctypes.CDLL:
    library = ctypes.CDLL(str(library_path()))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"gdbg_{name}")
        function.restype, function.argtypes = _P if result is Error else result, arguments
        if result is Error:
            function.errcheck = _raise_status
    return library


_c = _load()


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _raw(text: str | os.PathLike[str] | None) -> bytes | None:
    if text is None:
        return None
    raw = os.fsencode(text)
    if b"\0" in raw:
        raise ValueError(f"{text!r} holds a NUL")
    return raw


def _made_by(function: Callable[..., Any], *arguments: Any) -> Any:
    """What a call gives through its last parameter."""
    out = c_void_p()
    function(*arguments, byref(out))
    return out.value


def _array_of(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


@functools.cache
def _dtype_numbers() -> dict[str, int]:
    return {_text(_c.gdbg_dtype_name(number)): number for number in range(63, -1, -1)}


class Tensor:
    """A reference to a gdbg_tensor."""

    def __init__(self, handle: int) -> None:
        self.handle = handle

    def __del__(self, release: Any = _c.gdbg_tensor_release) -> None:
        release(self.handle)

    @classmethod
    def of(cls, value: Any) -> "Tensor":
        array = np.asarray(value)
        shape = _array_of(c_int64, array.shape), array.ndim
        if array.dtype.kind in "OSU":
            items = np.asarray(value, object).ravel()  # from the value, since an array of strings drops trailing NULs
            if not all(isinstance(item, str | bytes) for item in items):
                raise Error("a value must hold only numbers, or only strings", "InvalidArgument")
            strings = [item.encode() if isinstance(item, str) else item for item in items]
            pointers, sizes = _array_of(c_char_p, strings), _array_of(c_size_t, [*map(len, strings)])
            return cls(_made_by(_c.gdbg_tensor_new_strings, *shape, pointers, sizes, len(strings)))
        name = array.dtype.names[0] if array.dtype.names else array.dtype.name  # TensorFlow's qint8 is a record
        if name not in _dtype_numbers():
            raise Error(f"gdbg has no dtype {array.dtype}", "InvalidArgument")
        array = np.asarray(array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), order="C")
        return cls(_made_by(_c.gdbg_tensor_new, _dtype_numbers()[name], *shape, array.ctypes.data, array.nbytes))

    def cast(self, dtype: int) -> "Tensor":
        return Tensor(_made_by(_c.gdbg_tensor_cast, self.handle, dtype))

    def array(self, dtype: Any = None) -> np.ndarray:
        """A copy. `dtype` must be laid out as the tensor's is. Without it, a type that NumPy lacks is widened."""
        number = _c.gdbg_tensor_dtype(self.handle)
        name = _text(_c.gdbg_dtype_name(number))
        shape = _c.gdbg_tensor_dims(self.handle)[: _c.gdbg_tensor_rank(self.handle)]
        if number == _STRING:
            return self._strings(shape)
        if number in (_RESOURCE, _VARIANT):
            raise Error(f"a {name}, such as a handle or a sequence, has no NumPy form", "Unimplemented")
        if dtype is None and not hasattr(np, name if name != "bool" else "bool_"):
            if "float" in name:
                return self.cast(_dtype_numbers()["float32"]).array()
            dtype = name[1:] if name.startswith("q") else name.rstrip("24") + "8"
        array = np.empty(shape, dtype or name)
        if array.nbytes != _c.gdbg_tensor_size(self.handle):
            raise Error(f"a {name} tensor cannot be read as {array.dtype}", "Internal")
        ctypes.memmove(array.ctypes.data, _c.gdbg_tensor_data(self.handle), array.nbytes)
        return array

    def _strings(self, shape: Sequence[int]) -> np.ndarray:
        array, size = np.empty(shape, object), c_size_t()
        flat = array.reshape(-1)
        for index in range(array.size):
            start = _c.gdbg_tensor_string(self.handle, index, byref(size))
            flat[index] = ctypes.string_at(start, size.value)
        return array


@dataclass
class Timing:
    node: str
    op: str
    device: str
    start: float
    seconds: float


@dataclass
class Request:
    feeds: Mapping[str, Tensor | None]  # None only to set a partial run up
    fetches: Sequence[str]
    targets: Sequence[str] = ()
    timeout_ms: int = 0
    thread: str | None = None
    timings: list[Timing] | None = None  # to be filled

    def struct(self) -> _Request:
        names = {key: _array_of(c_char_p, [*map(_raw, getattr(self, key))]) for key in ("feeds", "fetches", "targets")}
        return _Request(
            **names,
            feed_values=_array_of(c_void_p, [value and value.handle for value in self.feeds.values()]),
            feed_count=len(self.feeds),
            fetch_count=len(self.fetches),
            target_count=len(self.targets),
            timeout_ms=self.timeout_ms,
            thread_name=_raw(self.thread),
        )


class Partial:
    def __init__(self, session: "NativeSession", handle: int) -> None:
        self.handle = handle
        # It must be freed before its session, which the finalizer keeps alive.
        weakref.finalize(self, lambda _: _c.gdbg_partial_free(handle), session).atexit = False


def _print_message(_context: int, _node: int, text: int, size: int) -> None:
    with contextlib.suppress(OSError, ValueError):
        print(_text(ctypes.string_at(text, size)), file=sys.stderr)


_PRINT_MESSAGE = _OnMessage(_print_message)
_open_sessions: "weakref.WeakSet[NativeSession]" = weakref.WeakSet()


@atexit.register
def _close_sessions() -> None:
    """So that no dumps are left behind. They are not freed, since a daemon thread may be using one."""
    for session in list(_open_sessions):
        with contextlib.suppress(Error):
            session.close()


class NativeSession:
    """A gdbg_session, opened from a path or from the bytes of a GraphDef."""

    _handle = None

    def __init__(self, model: str | os.PathLike[str] | bytes, prints: bool = False, **options: Any) -> None:
        members = {
            key: _raw(value) if isinstance(value, str | os.PathLike) else value for key, value in options.items()
        }
        struct = _SessionOptions(**members, on_message=_PRINT_MESSAGE if prints else _OnMessage())
        if isinstance(model, bytes):
            self._handle = _made_by(_c.gdbg_session_open_bytes, model, len(model), byref(struct))
        else:
            self._handle = _made_by(_c.gdbg_session_open, _raw(model), byref(struct))
        self._callbacks: list[Any] = []  # which the library points to
        self._raised: list[BaseException] = []
        _open_sessions.add(self)

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if not is_finalizing():
            _c.gdbg_session_free(self._handle)

    def close(self) -> None:
        _c.gdbg_session_close(self._handle)

    def extend(self, graph_def: bytes) -> None:
        _c.gdbg_session_extend(self._handle, graph_def, len(graph_def))

    def outputs(self) -> list[str]:
        return [*map(_text, Tensor(_made_by(_c.gdbg_session_list_outputs, self._handle)).array())]

    def unsupported(self) -> list[str]:
        return [*map(_text, Tensor(_made_by(_c.gdbg_session_list_unsupported, self._handle)).array())]

    def dtype_of(self, tensor: str) -> int:
        """0 if the model does not say."""
        node, slot = c_void_p(), c_size_t()
        _c.gdbg_graph_find_tensor(_c.gdbg_session_graph(self._handle), _raw(tensor), byref(node), byref(slot))
        return _c.gdbg_node_output_dtype(node, slot)

    def get_variable(self, name: str) -> Tensor | None:
        handle = _made_by(_c.gdbg_session_get_variable, self._handle, _raw(name))
        return Tensor(handle) if handle else None

    def set_variable(self, name: str, value: Tensor) -> None:
        _c.gdbg_session_set_variable(self._handle, _raw(name), value.handle)

    def start_queue_runners(self) -> None:
        _c.gdbg_session_start_queue_runners(self._handle)

    def set_up_partial(self, whole: Request) -> Partial:
        return Partial(self, _made_by(_c.gdbg_session_partial_run_setup, self._handle, byref(whole.struct())))

    def run(self, request: Request, partial: Partial | None = None) -> list[Tensor]:
        results, metadata = (c_void_p * len(request.fetches))(), c_void_p()
        rest = byref(request.struct()), results, None if request.timings is None else byref(metadata)
        if partial:
            self._call(_c.gdbg_session_partial_run, partial.handle, *rest)
        else:
            self._call(_c.gdbg_session_run, *rest)
        if request.timings is not None and metadata:
            for index in range(_c.gdbg_metadata_count(metadata)):
                each = _c.gdbg_metadata_timing(metadata, index).contents
                names = _c.gdbg_node_name(each.node), _c.gdbg_node_op(each.node), each.device
                request.timings.append(
                    Timing(_text(names[0]), _text(names[1]), _text(names[2]), each.start, each.seconds)
                )
            _c.gdbg_metadata_free(metadata)
        return [*map(Tensor, results)]

    # The debug wrapper

    def wrap(
        self, ui: Ui, choose: Callable[[], tuple[Action, Sequence[str | None]]] | None = None, **options: Any
    ) -> None:
        """`choose` gives each run's action, and the regexes for node names, ops and dtypes that narrow its dump."""

        def on_run_start(_context: int, call: int) -> int:
            action, regexes = choose() if choose else (Action.DEBUG, ())
            if any(regexes):
                _c.gdbg_call_watch(call, *map(_raw, regexes))
            return action

        callback = self._callback(_OnRunStart, on_run_start) if choose else _OnRunStart()
        members = {
            key: _raw(value) if isinstance(value, str | os.PathLike) else value for key, value in options.items()
        }
        struct = _DebugOptions(**members, ui_type=ui, on_run_start=callback)
        self._handle = _made_by(_c.gdbg_session_wrap, self._handle, byref(struct))

    def is_debugging(self) -> bool:
        return _c.gdbg_session_is_debugging(self._handle)

    def add_filter(self, name: str, test: str | Callable[[str, str, int, np.ndarray], Any]) -> None:
        """`test` is an expression, or takes a node's name, its op, a slot and the value."""
        if isinstance(test, str):
            _c.gdbg_session_add_tensor_filter_expression(self._handle, _raw(name), _raw(test))
            return

        def passes(_context: int, node: int, slot: int, value: int) -> bool:
            array = Tensor(_c.gdbg_tensor_retain(value)).array()
            return bool(test(_text(_c.gdbg_node_name(node)), _text(_c.gdbg_node_op(node)), slot, array))

        _c.gdbg_session_add_tensor_filter(self._handle, _raw(name), self._callback(_TensorFilter, passes), None)

    def step_through(self, request: Request, restore: bool) -> list[Tensor]:
        results = (c_void_p * len(request.fetches))()
        self._call(_c.gdbg_session_invoke_node_stepper, byref(request.struct()), restore, results)
        return [*map(Tensor, results)]

    def execute(self, command: str) -> tuple[str, dict[str, Any], bool]:
        """The command's page, its JSON, and whether it failed."""
        page = _made_by(self._call, _c.gdbg_session_execute, _raw(command))
        try:
            return _text(_c.gdbg_page_text(page)), json.loads(_c.gdbg_page_json(page)), _c.gdbg_page_failed(page)
        finally:
            _c.gdbg_page_free(page)

    def _callback(self, kind: Any, function: Callable[..., int]) -> Any:
        """An exception cannot pass through C. It closes the session, and the call under way then raises it."""
        raised, session = self._raised, weakref.proxy(self)

        def guarded(*arguments: Any) -> int:
            try:
                return 0 if raised else function(*arguments)
            except BaseException as error:
                raised.append(error)
                with contextlib.suppress(Error):
                    session.close()
                return 0

        self._callbacks.append(kind(guarded))
        return self._callbacks[-1]

    def _call(self, function: Any, *arguments: Any) -> None:
        try:
            function(self._handle, *arguments)
        finally:
            if self._raised:
                raise self._raised.pop() from None
