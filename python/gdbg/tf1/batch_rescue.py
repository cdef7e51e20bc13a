"""Keeps the batch of a step that raises, which returns nothing.

To fetch the batch first and then feed it would hide its shape from TensorFlow's optimiser, and so could change the
program's bits. A debug watch is added after optimising, and writes the tensor to a file before any op can use it.
"""

import atexit
import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tensorflow.core.protobuf import config_pb2
from tensorflow.core.util import event_pb2
from tensorflow.python.framework import tensor_util

from gdbg.tf1.graphs import Tensor

LARGEST_BYTES = 256 << 10  # past which writing a tensor in every step would cost too much
_LEAST_ROOM = 4 << 30  # since a full disk would fail the step, and a first step writes its graph too
_STEPS_KEPT = 16  # since removing files together costs less


class BatchRescue:
    def __init__(self) -> None:
        self._folder: Path | None = None
        self._options: dict[tuple[str, ...], bytes] = {}
        self._process = os.getpid()
        self._steps = 0
        self._began = 0  # the last step, in microseconds as a file's name ends

    def begin_step(self, tensors: Sequence[Tensor]) -> bytes:
        """Returns serialized RunOptions that watch the tensors; none if there is no place for them."""
        self._steps += 1
        if self._steps % _STEPS_KEPT == 0:
            for path in self._files():
                Path(path).unlink(missing_ok=True)
        self._began = time.time_ns() // 1000
        key = tuple(tensor.name for tensor in tensors)
        if key not in self._options:
            options = config_pb2.RunOptions()
            if tensors and self._find_room():
                options.debug_options.reset_disk_byte_usage = True
                for tensor in tensors:
                    options.debug_options.debug_tensor_watch_opts.add(
                        node_name=tensor.op.name,
                        output_slot=tensor.value_index,
                        debug_ops=["DebugIdentity"],
                        debug_urls=[f"file://{self._folder}"],
                        tolerate_debug_op_creation_failures=True,
                    )
            self._options[key] = options.SerializeToString()
        return self._options[key]

    def _find_room(self) -> bool:
        for parent in ("/dev/shm", tempfile.gettempdir()):
            with contextlib.suppress(OSError):
                if self._folder is None and shutil.disk_usage(parent).free >= _LEAST_ROOM:
                    self._folder = Path(tempfile.mkdtemp(prefix="gdbg_batch_", dir=parent))
                    atexit.register(self.close)
        return self._folder is not None

    def _files(self) -> list[str]:
        walk = os.walk(self._folder) if self._folder else ()
        return [f"{folder}/{name}" for folder, _, names in walk for name in names]

    def read(self) -> dict[str, np.ndarray]:
        """What the last step wrote."""
        found = {}
        for path in self._files():
            written = re.search(r"_DebugIdentity_(\d+)$", path)
            if written and int(written[1]) >= self._began:
                for value in event_pb2.Event.FromString(Path(path).read_bytes()).summary.value:
                    found[value.node_name.removesuffix(":DebugIdentity")] = tensor_util.MakeNdarray(value.tensor)
        return found

    def close(self) -> None:
        if self._folder and os.getpid() == self._process:
            shutil.rmtree(self._folder, ignore_errors=True)
            atexit.unregister(self.close)
        self._folder = None
        self._options.clear()
