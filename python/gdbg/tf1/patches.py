"""Gives every session of an unmodified script a recorder."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

from tensorflow.python.client import session

from gdbg import tf_stacks
from gdbg.tf1 import run_kinds
from gdbg.tf1.recorder import Recorder
from gdbg.tf1.sessions import callable_through, is_plain_callable
from gdbg.watch import Stop, Watch

_RECORDER = "_gdbg_recorder"


def _recorder_of(watch: Watch, sess: Any) -> Recorder:
    return vars(sess).get(_RECORDER) or vars(sess).setdefault(_RECORDER, Recorder(watch, sess))


def _matters(watch: Watch, sess: Any, fetches: Any, fed: Sequence[str] = ()) -> bool:
    """Whether a callable must be made to pass through `_do_run`. A queue runner's need not, and stays fast."""
    handler = session._FetchHandler(sess.graph, fetches, {})
    names = frozenset(name if ":" in name else f"{name}:0" for name in fed)
    kind = _recorder_of(watch, sess).kind_of(handler.fetches(), handler.targets(), names)
    return bool(kind and (kind.is_recorded or kind.written))


# Each of these takes the watch and the method that it replaces, and then that method's arguments.


def _do_run(watch: Watch, original: Any, sess: Any, *arguments: Any) -> Any:
    handle, targets, fetches, feeds, options, metadata = arguments
    recorder = _recorder_of(watch, sess)
    if handle is not None:
        watch.note("partial runs are not recorded")
    if handle is not None or not recorder.is_active:
        return original(sess, *arguments)

    def run(wanted: Any, buffer: Any) -> Any:
        return original(sess, None, targets, wanted, feeds, buffer, metadata)

    return recorder.run(run, fetches, targets, feeds, options)


def _make_callable(
    watch: Watch, original: Any, sess: Any, fetches: Any, feed_list: Any = None, accept_options: bool = False
) -> Any:
    if feed_list is None and _matters(watch, sess, fetches):
        feed_list = []  # with which it uses `run`
    return original(sess, fetches, feed_list, accept_options)


def _make_callable_from_options(watch: Watch, original: Any, sess: Any, callable_options: Any) -> Any:
    made = original(sess, callable_options)
    if not _matters(watch, sess, [*callable_options.fetch, *callable_options.target], callable_options.feed):
        return made
    if is_plain_callable(callable_options):
        return callable_through(sess.run, callable_options)
    watch.note("a callable that connects tensors or chooses their devices is not recorded")
    return made


def _close(_watch: Watch, original: Any, sess: Any) -> None:
    try:
        if recorder := vars(sess).get(_RECORDER):
            recorder.close(sess)
    finally:
        original(sess)


def _delete(_watch: Watch, original: Any, sess: Any) -> None:
    with contextlib.suppress(Stop, Exception):  # a Stop cannot leave a destructor, and comes again at the next step
        sess.close()
    original(sess)


def _replace(name: str, replacement: Any, watch: Watch) -> None:
    original = getattr(session.BaseSession, name)

    @functools.wraps(original)
    def method(*arguments: Any, **keywords: Any) -> Any:
        return replacement(watch, original, *arguments, **keywords)

    setattr(session.BaseSession, name, method)


def install(watch: Watch) -> None:
    tf_stacks.follow_gradients()
    run_kinds.note_losses(watch)
    _replace("_do_run", _do_run, watch)
    _replace("make_callable", _make_callable, watch)
    _replace("_make_callable_from_options", _make_callable_from_options, watch)
    _replace("close", _close, watch)
    _replace("__del__", _delete, watch)
