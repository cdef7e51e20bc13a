"""Records a session. TensorFlow does each run as before, and also returns what a replay must be fed."""

import contextlib
import functools
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.framework import errors

from gdbg.capture import Arrays, Model, Run
from gdbg.errors import Error
from gdbg.record import Record, badness
from gdbg.tf1 import batch_rescue
from gdbg.tf1.census import Census
from gdbg.tf1.graphs import Op, Tensor, add_stacks_of, ancestors, graph_def_of
from gdbg.tf1.run_kinds import Kind
from gdbg.tf1.sessions import Variables, as_array, evaluate, initializer_of, options_buffer
from gdbg.watch import Watch, summary, users_line

_MOST_KINDS = 1000
# The end of the data, or trouble outside the model, from which a program means to go on.
_NO_FAULTS = (
    errors.OutOfRangeError,
    errors.CancelledError,
    errors.AbortedError,
    errors.UnavailableError,
    errors.DeadlineExceededError,
)

DoRun = Callable[[Sequence[Tensor], Any], list[Any]]  # takes the fetches, and a buffer of options


class Recorder:
    """Of one session, which holds it."""

    def __init__(self, watch: Watch, sess: Any) -> None:
        self._watch, self._graph = watch, sess.graph
        self._session: Callable[[], Any] = weakref.ref(sess)
        self._census = Census(sess.graph)
        self._kinds: dict[Any, Kind] = {}
        self._lock = threading.Lock()  # for the kinds and for `_thread`
        self._thread: threading.Thread | None = None  # whose steps are recorded
        self._record: Record | None = None
        self._variables = Variables()
        self._watched: dict[Op, None] = {}  # the variables that a replay needs
        self._assigned: set[Op] = set()  # since the last recorded run, by runs that are not recorded
        self._step, self._touched = 1, set[Any]()
        self._last_kind: Kind | None = None
        self._large: dict[str, np.ndarray] = {}  # the taps that are too large to rescue, as they last were
        self._rescue = batch_rescue.BatchRescue()
        self._notes: list[str] = []
        self._failure: str | None = None  # of a step whose failure no replay could repeat

    @property
    def is_active(self) -> bool:
        return self._record is None or self._record.active

    def kind_of(self, fetches: Sequence[Tensor], targets: Sequence[Op], fed: frozenset[str]) -> Kind | None:
        """None if gdbg cannot tell."""
        key = (*(tensor.name for tensor in fetches),), (*targets,), fed
        kind = self._kinds.get(key)
        if kind is None:
            with self._lock, self._own_work():
                if len(self._kinds) == _MOST_KINDS:
                    self._kinds.clear()
                kind = self._kinds[key] = Kind(self._census, fetches, targets, fed)
        return kind

    @contextlib.contextmanager
    def _own_work(self) -> Iterator[None]:
        """A failure in it ends the record, and the program goes on."""
        try:
            yield
        except Exception as error:
            self._start_record().give_up(summary(error))

    def _start_record(self) -> Record:
        if self._record is None:
            for earlier in self._watch.records:
                if getattr(earlier, "of_closed_session", False):  # a sweep would keep them all in memory
                    earlier.active = False
                    earlier.restart()
            name = f"the session at {users_line()}"
            self._record = Record(self._watch, name, self._read_state, self._export)
        return self._record

    # Runs

    def run(self, do_run: DoRun, fetches: Sequence[Tensor], targets: Sequence[Op], feed_dict: Any, options: Any) -> Any:
        feeds = {key.deref().name: value for key, value in feed_dict.items()}
        kind = self.kind_of(fetches, targets, frozenset(feeds))
        run: Run | None = None
        taps: list[Tensor] = []
        more: list[Tensor] = []
        rescued = b""
        if kind and kind.is_recorded and self._is_this_threads(kind):
            with self._own_work():
                run, taps = self._prepare(kind, feeds)
                more = [*taps, *kind.losses, *(given for given, _ in kind.handed)]
                rescued = self._rescue.begin_step(self._worth_rescuing(kind, taps))
        if kind is None or run is None or not self.is_active:
            try:
                return do_run(fetches, options)
            finally:
                self._assigned.update(kind.written if kind else ())

        asked = {tensor.name for tensor in fetches}
        wanted = [*fetches, *(tensor for tensor in more if tensor.name not in asked)]
        theirs = pywrap_tf_session.TF_GetBuffer(options) if rescued and options else b""
        try:
            with options_buffer(theirs + rescued) as merged:  # two messages in a row read as one
                values = do_run(wanted, merged or options)
        except errors.OpError as error:
            with self._own_work():
                self._note_failure(kind, run, taps, error)
            raise
        with self._own_work():
            got = {tensor.name: as_array(value) for tensor, value in zip(wanted, values, strict=True)}
            self._keep(kind, run, taps, lambda name: got[name].copy() if name in asked else got[name])
        return values[: len(fetches)]

    def _is_this_threads(self, kind: Kind) -> bool:
        """The record is the first thread's to do a step, for as long as that lives."""
        thread = threading.current_thread()
        if self._thread is not thread and kind.touches:
            with self._lock:
                if self._thread is None or not self._thread.is_alive():
                    self._thread = thread
            if self._thread is not thread:
                self._note("several threads train in one session, and only the steps of the first are recorded")
        return self._thread is thread

    def _note(self, sentence: str) -> None:
        if sentence not in self._notes:
            self._notes.append(sentence)
        self._watch.note(sentence)

    def _prepare(self, kind: Kind, feeds: Arrays) -> tuple[Run | None, list[Tensor]]:
        record, split, sess = self._start_record(), kind.split, self._session()
        if kind is not self._last_kind:
            self._meet(kind)
        if not record.before_run():
            return None, []
        assigned = [op for op in self._assigned.copy() if op in self._watched]
        self._assigned.difference_update(assigned)
        step = self._step + (not kind.touches.isdisjoint(self._touched))
        state = self._variables.read(sess, assigned) if assigned else {}
        run = Run(step, {name: record.buffers.copy(feeds[name]) for name in split.fed}, state, context=kind)
        return run, [] if split.obstacle else split.live_taps(feeds, functools.partial(evaluate, sess))

    def _meet(self, kind: Kind) -> None:
        split, last = kind.split, self._last_kind
        self._assigned.update(op for op in split.variables if op not in self._watched)
        self._watched.update(dict.fromkeys(split.variables))
        if split.obstacle:
            self._watch.note(f"a step is watched, but could not be replayed: {split.obstacle}")
        elif last and last.split.obstacle:
            self._start_record().restart()
        if split.redrawn and not split.obstacle:
            self._note(
                f"{split.redrawn[0].name} draws random numbers inside a loop, a branch or a function, "
                "where they cannot be recorded, so a replay draws others"
            )
        self._last_kind = kind

    def _keep(self, kind: Kind, run: Run, taps: Sequence[Tensor], value_of: Callable[[str], np.ndarray]) -> None:
        buffers = self._start_record().buffers
        tapped = {tap.name: buffers.keep(value_of(tap.name)) for tap in taps}
        for name, value in tapped.items():
            if name in self._large or value.nbytes + _string_bytes(value) > batch_rescue.LARGEST_BYTES:
                self._large[name] = value
        run.feeds = {**run.feeds, **tapped}
        run.recorded = {loss.name: value_of(loss.name) for loss in kind.losses}
        self._touched = {*kind.touches, *(self._touched if run.step == self._step else ())}
        self._step = run.step
        losses = {"the loss" if len(run.recorded) == 1 else f"the loss {name}": v for name, v in run.recorded.items()}
        if kind.handed and any(map(badness, losses.values())):
            self._look_behind_taps(kind, run, value_of)
        self._start_record().after_run(run, losses, ends_step=bool(kind.touches))

    def _look_behind_taps(self, kind: Kind, run: Run, value_of: Callable[[str], np.ndarray]) -> None:
        """A replay would blame the op that is fed, though that only passed on what it was given."""
        for given, tap in kind.handed:
            if tap.name in run.feeds and badness(run.feeds[tap.name]) and badness(value_of(given.name)):
                run.fetches, run.targets, run.recorded = [given.name], [], {given.name: value_of(given.name)}
                self._note(
                    f"{tap.op.name} was given NaN or Inf, so step {run.step} is replayed only as far as {given.name}"
                )
                return

    # A step that raises

    def _worth_rescuing(self, kind: Kind, taps: Sequence[Tensor]) -> list[Tensor]:
        if not kind.can_be_watched or self._session().sess_str:
            return []
        return [tap for tap in taps if not kind.split.is_drawn(tap) and tap.name not in self._large]

    def _note_failure(self, kind: Kind, run: Run, taps: Sequence[Tensor], error: Any) -> None:
        if isinstance(error, _NO_FAULTS):
            self._assigned.update(self._graph.get_operation_by_name(name) for name in run.state)
            self._assigned.update(op for op in kind.written if op.get_attr("dtype").is_integer)  # counters may have run
            return
        message = error.message.rpartition("Graph execution error:")[2]
        run.error = f"{type(error).__name__}: {_cause(message)}"
        found = self._rescue.read()
        lost = [tap.name for tap in taps if tap.name not in found and not kind.split.is_drawn(tap)]
        large = [name for name in lost if name in self._large]
        if error.op is not None and error.op in kind.split.foreign:
            self._failure = f"{error.op.name}, which only TensorFlow can run, raised {run.error}"
        elif lost != large:
            self._failure = f"its batch was lost when it raised {run.error}"
        elif large:
            self._note(f"{', '.join(large)} was lost when step {run.step} failed, so the replay has the step's before")
        run.feeds = {**run.feeds, **{name: self._large[name] for name in large}, **found}
        self._start_record().after_run(run)

    # For the record

    def _read_state(self) -> Arrays:
        sess = self._session()
        if sess is None or sess._closed:
            return {}
        if not self._start_record().step:  # the first snapshot has all that was assigned
            self._assigned.difference_update(self._watched)
        return self._variables.read(sess, self._watched)

    def _export(self, runs: Sequence[Run]) -> Model:
        kinds: list[Kind] = [*dict.fromkeys(run.context for run in runs)]
        if obstacle := self._failure or next((kind.split.obstacle for kind in kinds if kind.split.obstacle), None):
            raise Error(obstacle, "Unimplemented")
        main = next((kind for kind in kinds if kind.touches), kinds[0])
        for run in runs:
            if run.context is not main and run.fetches is None:
                run.fetches, run.targets = _request(run.context)
        ours = {op for kind in kinds for op in kind.split.ours}
        initializers = [op for variable in self._watched if (op := initializer_of(variable)) is not None]
        ops = ancestors([*self._watched, *initializers, *(op for kind in kinds for op in kind.split.needed)])
        self._census.learn(ops)
        graph_def = graph_def_of(self._graph, ops, self._census.is_foreign, ours.__contains__)
        add_stacks_of(graph_def, self._graph, ops)
        fetches, targets = _request(main)
        loss = main.losses[0].name if main.losses else None
        return Model(graph_def.SerializeToString(), fetches=fetches, targets=targets, loss=loss, notes=[*self._notes])

    def close(self, sess: Any) -> None:
        """The variables are about to be lost, and the last step may have harmed them."""
        self._rescue.close()
        record = self._record
        if record is None or sess._closed or self._watch.status is not None:
            return
        vars(record)["of_closed_session"] = True
        if not isinstance(sys.exc_info()[1], KeyboardInterrupt):
            self._session = lambda: sess  # the weak reference may be dead already
            try:
                with self._own_work():
                    record.check_variables()
            finally:
                self._session = lambda: None


def _string_bytes(value: np.ndarray) -> int:
    return sum(map(len, value.flat)) if value.dtype == object else 0


def _request(kind: Kind) -> tuple[list[str], list[str]]:
    shown = {tensor.op for tensor in kind.shown}
    return [tensor.name for tensor in kind.shown], [op.name for op in kind.split.targets if op not in shown]


def _cause(message: str) -> str:
    """An error's own words, without the stacks that TensorFlow puts round them."""
    lines = [line for line in message.split("[[")[0].splitlines() if line.strip()]
    own = [line.strip() for line in lines if not line.startswith((" ", "Detected at node", "Node: ", "Traceback"))]
    return " ".join(dict.fromkeys(own))
