"""ATen's ops in ONNX.

A translator takes the graph and the op's arguments, with edges for tensors, and returns its results. A rewrite computes
the same from other torch functions, which are traced in turn. An op that has neither gets PyTorch's own decomposition.
"""

from gdbg.pytorch.ops import elementwise, layers, moves, reductions, rewrites  # noqa: F401
from gdbg.pytorch.ops.table import REWRITES, TRANSLATORS, UnsupportedError

# The ONNX ops that compute nothing.
MOVES = {"Cast", "Concat", "Constant", "Expand", "Gather", "Identity", "Reshape", "Slice", "Transpose"}

__all__ = ["MOVES", "REWRITES", "TRANSLATORS", "UnsupportedError"]
