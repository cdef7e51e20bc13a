"""Times a training script that runs under gdbg, whose record it turns off for every other pair of steps.

Both sides so have the same model in the same memory, and meet the same machine. Two processes that train alike can
differ by more than the record costs.
"""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

from gdbg.record import SNAPSHOT_RUNS
from gdbg.watch import Watch

FIRST_ROUNDS = 4  # while functions are traced and the record grows to its full size
STEPS_PER_TURN = 2


def without_hook(owner: Any, name: str) -> Any:
    return mock.patch.object(owner, name, getattr(owner, name).__wrapped__)


def pause_tensorflow(stack: contextlib.ExitStack) -> None:
    from tensorflow.python.client.session import BaseSession
    from tensorflow.python.eager.polymorphic_function.atomic_function import AtomicFunction

    from gdbg.tf2 import recorder

    assert recorder._launched
    recorder._launched.unfollow_ops()
    stack.enter_context(mock.patch.object(recorder, "_launched", None))
    stack.enter_context(without_hook(AtomicFunction, "call_preflattened"))
    stack.enter_context(without_hook(BaseSession, "_do_run"))


def pause_pytorch(stack: contextlib.ExitStack) -> None:
    from gdbg.pytorch.patches import _Current

    stack.enter_context(_Current.mode.paused())
    for module in _Current.mode.whole_modules._trials:
        stack.enter_context(mock.patch.object(module, "_compiled_call_impl", None))


def turn(seconds: list[float]) -> Iterator[None]:
    began = time.perf_counter()
    yield from [None] * STEPS_PER_TURN
    seconds.append(time.perf_counter() - began)


def steps() -> Iterator[None]:
    """Prints the seconds of a plain step and of a recorded one for each of $ROUNDS rounds, and then exits."""
    yield from [None] * SNAPSHOT_RUNS  # so that the hooks are in place
    for number in range(-FIRST_ROUNDS, int(os.environ["ROUNDS"])):
        plain: list[float] = []
        recorded: list[float] = []
        for _ in range(SNAPSHOT_RUNS // STEPS_PER_TURN):
            yield from turn(recorded)
            with contextlib.ExitStack() as stack:
                (pause_pytorch if "torch" in sys.modules else pause_tensorflow)(stack)
                yield from turn(plain)
        if number >= 0:
            print(sum(plain) / SNAPSHOT_RUNS, sum(recorded) / SNAPSHOT_RUNS)
    if not (Watch.launched and any(record.active and record.step for record in Watch.launched.records)):
        sys.exit("the script was not being recorded")
    sys.exit()
