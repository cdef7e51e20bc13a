"""Counts steps as the program's author would: passes of the loop that holds the backward pass and the update.

So a GAN's three backward passes are one step, and so are micro-batches that have a loop of their own.
"""

from pathlib import Path
from typing import Any

from gdbg.pytorch import sites
from gdbg.watch import is_users_file


class Steps:
    def __init__(self) -> None:
        self.count = 0
        self._loops: tuple[Any, ...] = ()  # the one that is counted, after those round it
        self._first = 0  # the first step of that loop
        self._has_update = False  # whether that loop does
        self._has_outer_loop = False  # whether it was found round another
        self._seen: set[Any] = set()  # in this step: the places of backward passes, or the inner loops that have them
        self._inner: Any = None  # the inner loop that is running

    def backward(self, site: sites.Site) -> None:
        place = sites.identity(site)
        loops, depth = sites.loops(place), len(self._loops)
        if self.count and loops[:depth] == self._loops and (depth or not loops or self._has_outer_loop):
            inner = loops[depth] if len(loops) > depth else None
            if (inner or place) in self._seen and (inner is None or inner != self._inner):
                self.count += 1
                self._seen.clear()
            self._seen.add(inner or place)
            self._inner = inner
        elif loops and self._loops[: len(loops)] == loops:
            self._widen(len(loops))
            self._seen.add(place)
        else:  # another stage of training
            is_trial = self.count == self._first and not self._has_update  # one pass, to try the model out
            self.count = self._first if is_trial and self.count else self.count + 1
            self._loops, self._first, self._has_update, self._seen = loops, self.count, False, {place}
            self._has_outer_loop = False

    def update(self, site: sites.Site) -> None:
        self._inner = None
        if self._has_update or not self.count:
            return
        self._has_update = True
        loops = sites.loops(sites.identity(site))
        shared = next((i for i, loop in enumerate(self._loops) if loops[i : i + 1] != (loop,)), None)
        if shared is not None:
            self._widen(shared)

    def _widen(self, depth: int) -> None:
        """What has been counted turns out to be the inner loop of one step."""
        self.count, self._seen, self._inner = self._first, {self._loops[depth]}, None
        self._loops, self._has_outer_loop = self._loops[:depth], True  # at depth 0 it is a `while`

    def is_in_loop(self, site: sites.Site) -> bool:
        """Whether it is in the outermost loop round the training. With only a `while` there is no telling."""
        return sites.loops(sites.identity(site))[:1] == self._loops[:1] or not self._loops or self.count > 1

    def loop_line(self) -> str | None:
        """As in "train.py:30", if the loop is the user's own."""
        if not self._loops or not is_users_file((code := self._loops[-1][0]).co_filename):
            return None
        return f"{Path(code.co_filename).name}:{sites.line_of(*self._loops[-1])}"
