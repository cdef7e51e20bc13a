"""Memory for what a record keeps, which is used again once the record has let go of it.

malloc would give a dropped stretch back to the system, and each page of the next would then cost a fault, which takes
several times as long as to fill it.
"""

import collections
import mmap
import weakref

import numpy as np

_SMALLEST = 64 << 10  # bytes, of an array that gets a buffer
_LARGEST_MOVED = 32 << 20  # past which malloc reuses nothing, so that to free an array early gains nothing


class Buffers:
    """Never has more memory than its arrays once needed at one time, and an eighth for rounding."""

    def __init__(self) -> None:
        self._spares: dict[int, list[mmap.mmap]] = collections.defaultdict(list)  # by size

    def copy(self, array: np.ndarray) -> np.ndarray:
        if array.nbytes < _SMALLEST or array.dtype.hasobject:
            return array.copy()
        grain = 1 << (array.nbytes.bit_length() - 4)  # so that batches of nearly one size share buffers
        size = -(-array.nbytes // grain) * grain
        spares = self._spares[size]
        buffer = spares.pop() if spares else self._new_buffer(size)
        copy: np.ndarray = np.ndarray(array.shape, array.dtype, buffer)
        copy[...] = array
        weakref.finalize(copy, spares.append, buffer).atexit = False  # its views keep it alive
        return copy

    def keep(self, array: np.ndarray) -> np.ndarray:
        """For an array that nobody else has. It is moved, so that the next step can have its memory."""
        return self.copy(array) if _SMALLEST <= array.nbytes <= _LARGEST_MOVED else array

    def release(self) -> None:
        """Frees the spare buffers, and the others as their arrays die."""
        for spares in self._spares.values():
            spares.clear()
        self._spares.clear()

    def _new_buffer(self, size: int) -> mmap.mmap:
        freed = 0
        for spares in self._spares.values():
            while spares and freed < size:
                freed += len(spares.pop())
        return mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)  # quicker than a fault for each page
