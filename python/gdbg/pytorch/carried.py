"""A NaN that one step leaves behind in a buffer or a state, and that reaches the loss only in a later step.

A live tensor that holds NaN is no fault by itself: it may be a metric, or labels that are missing. So the step that
made it is captured, and kept aside in case the tensor is ever fed to a step that goes bad.
"""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from gdbg.capture import Capture
from gdbg.pytorch import health, sites
from gdbg.pytorch.tape import Call, Tape, Value

_LARGEST = 1 << 16  # elements, of a tensor that is checked
_LARGEST_AT_FIRST = 1 << 22  # when the data are prepared
_MOST_CAPTURES = 4  # in all


@dataclass
class _Leftover:
    capture: Capture
    tensor: Tensor


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


class Carried:
    def __init__(self, tape: Tape, capture: Callable[[Value, sites.Site], Capture]) -> None:
        self._tape, self._capture = tape, capture
        self._leftovers: dict[Any, _Leftover] = {}  # by the place that made each
        self._earlier: dict[Any, _Leftover] = {}  # what those places made before, which may still be fed
        self._checked = self._captures = 0

    def check(self) -> None:
        """Looks at what has been computed or written since the last time, needs no gradient, and is still alive."""
        if self._checked == self._tape.calls or (self._captures == _MOST_CAPTURES and not self._leftovers):
            return
        new, largest = [], _LARGEST if self._checked else _LARGEST_AT_FIRST
        for value in list(self._tape.values.values()):
            call = (value.cell and value.cell.write) or value.source
            if type(call) is Call and call.order > self._checked and (tensor := value()) is not None:
                is_gradient = value.cell and value.cell.input and value.cell.input.gradient_of
                if not (tensor.requires_grad or is_gradient or tensor.is_sparse) and tensor.numel() <= largest:
                    new.append((call, tensor))
        self._checked = self._tape.calls
        if self._leftovers or not health.are_moderate(tensor for _, tensor in new):
            for call, tensor in new:
                self._note(call.site, tensor)

    def _note(self, site: sites.Site, tensor: Tensor) -> None:
        place = sites.identity(site)
        leftover = self._leftovers.get(place)
        if health.badness(tensor) != "NaN":
            if leftover:
                self._earlier[place] = self._leftovers.pop(place)
        elif leftover:
            self._earlier[place], self._leftovers[place] = leftover, _Leftover(leftover.capture, tensor.detach())
        elif self._captures < _MOST_CAPTURES:
            self._captures += 1
            with contextlib.suppress(Exception):  # the later step can still be explained as far as this tensor
                self._leftovers[place] = _Leftover(self._capture(self._tape.read(tensor), site), tensor.detach())

    def origin_of(self, inputs: Iterable[Tensor]) -> Capture | None:
        """The capture of the step that left NaN in one of those tensors."""
        bad = {_address(tensor) for tensor in inputs if not tensor.is_sparse and health.badness(tensor) == "NaN"}
        leftovers = [*self._earlier.values(), *self._leftovers.values()]
        return next((leftover.capture for leftover in leftovers if _address(leftover.tensor) in bad), None)

    def clear(self) -> None:
        self._leftovers.clear()
        self._earlier.clear()
