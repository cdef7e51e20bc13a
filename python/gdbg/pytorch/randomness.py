"""The state of the random generators before a call, from which a replay draws the same numbers."""

import contextlib
import functools
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

# What is in the name of every torch function that may draw.
_WORDS = (
    *("rand", "dropout", "bernoulli", "normal_", "uniform", "multinomial", "poisson", "binomial", "exponential_"),
    *("cauchy_", "geometric_", "gumbel", "rrelu", "_standard_gamma", "_sample_dirichlet", "fractional_max_pool"),
    *("scaled_dot_product_attention", "multi_head_attention", "orthogonal_", "sparse_"),
)


@functools.cache
def may_draw(name: str) -> bool:
    return name in ("normal", "lstm", "gru", "rnn_tanh", "rnn_relu") or any(word in name for word in _WORDS)


def _accelerator_generators() -> list[torch.Generator]:
    """Of the current devices. It starts none."""
    modules = [module for module in (torch.cuda, torch.xpu) if module.is_initialized()]
    return [module.default_generators[module.current_device()] for module in modules]


class State:
    __slots__ = ("_generators", "_python")

    def __init__(self, generator: Any = None, with_python: bool = False) -> None:
        """`with_python` is for a call that runs the program's own code."""
        generators = [generator] if generator is not None else [torch.default_generator, *_accelerator_generators()]
        self._generators = [(generator, generator.get_state()) for generator in generators]
        self._python = (random.getstate(), np.random.get_state()) if with_python else None

    def _restore(self) -> None:
        for generator, state in self._generators:
            generator.set_state(state)
        if self._python:
            random.setstate(self._python[0])
            np.random.set_state(self._python[1])

    @contextlib.contextmanager
    def again(self) -> Iterator[None]:
        """Goes back to this state, and afterwards forward again."""
        now = State(with_python=self._python is not None)
        now._generators += [(generator, generator.get_state()) for generator, _ in self._generators]
        self._restore()
        try:
            yield
        finally:
            now._restore()
