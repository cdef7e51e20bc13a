"""The rolling record and the capture writer, with no framework."""

import json
import weakref

import numpy as np
import pytest

from gdbg import record
from gdbg.buffers import Buffers
from gdbg.capture import Capture, Model, Run, write_capture
from gdbg.watch import Watch


def record_steps(count, batch_bytes):
    """The variable holds the number of steps done."""
    loop = record.Record(Watch("why"), "loop", lambda: {"done": np.array(loop.step)}, lambda runs: Model(b""))
    for step in range(1, count + 1):
        assert loop.before_run()
        loop.after_run(Run(step, {"x": np.zeros(batch_bytes, np.uint8)}))
    return loop.capture()


@pytest.mark.parametrize(("batch_bytes", "most_runs"), [(1, 2 * record.SNAPSHOT_RUNS), (250, 8)])
def test_a_capture_is_bounded_and_starts_at_its_snapshot(monkeypatch, batch_bytes, most_runs):
    monkeypatch.setattr(record, "STRETCH_BYTES", 1000)
    monkeypatch.setattr(record, "_SLOW_SNAPSHOT_SECONDS", float("inf"))
    capture = record_steps(1000, batch_bytes)
    assert 2 <= len(capture.runs) <= most_runs
    assert [run.step for run in capture.runs] == list(range(capture.state["done"] + 1, 1001))


def test_a_buffer_is_used_again_only_when_no_view_of_it_is_left():
    buffers, batch = Buffers(), np.arange(40_000, dtype=np.float32).reshape(200, 200).T
    row = buffers.copy(batch)[0]
    address = row.ctypes.data
    other = buffers.copy(-batch)
    assert np.array_equal(row, batch[0])
    assert np.array_equal(other, -batch)
    del row
    shorter = buffers.copy(batch[:-1])
    assert shorter.ctypes.data == address
    assert np.array_equal(shorter, batch[:-1])


def test_buffers_of_a_size_that_is_no_longer_wanted_are_freed():
    buffers = Buffers()
    first = weakref.ref(buffers.copy(np.zeros(100_000)).base)
    assert first() is not None
    buffers.copy(np.zeros(200_000))
    assert first() is None


def test_strings_are_stored_without_pickling(tmp_path):
    write_capture(tmp_path, Capture(Model(b""), {}, [Run(1, {"a/b:0": np.array([b"ab", b""], object)})]))
    (run,) = json.loads((tmp_path / "capture.json").read_text())["runs"]
    assert np.load(tmp_path / run["feeds"])["a/b:0"].tolist() == [b"ab", b""]


def test_a_file_in_the_way_is_kept_and_nothing_is_left(tmp_path):
    (tmp_path / "state.npz").write_text("mine")
    with pytest.raises(FileExistsError):
        write_capture(tmp_path, Capture(Model(b""), {"w": np.ones(2)}, [Run(1)]))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"state.npz": "mine"}
