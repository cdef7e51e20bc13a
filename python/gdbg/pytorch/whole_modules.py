"""Records a module as one call, once that is worth while and shown to be safe.

To see each of its calls costs some microseconds, which adds up in a model of many small ops. A module that only maps
its arguments and weights to a result need not be seen into: a replay can call it again.
"""

import functools
import itertools
import random
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import Module
from torch.nn.modules.module import _global_forward_hooks, _global_forward_pre_hooks

from gdbg.pytorch import replay, sites
from gdbg.pytorch.tape import Tape, tensors_in

FIRST_SURVEY = 100  # calls that are recorded before any module is considered
_STOCK_ONLY = 5000  # and before one is that runs code of the program's, of which trials cannot show everything
_FEWEST_LAYERS = 3  # of a stock module, for it to be worth while
_BETWEEN_SURVEYS = range(80, 120)  # in turn, or every survey might meet the same call
_TRIALS = 3  # calls of a module that must all be pure
_GENERATORS = (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)
_SPREAD = ("torch.nn.parallel.", "torch.distributed.")  # packages whose modules talk to other devices
_is_compiling = torch.compiler.is_dynamo_compiling


def _summary(value: Any) -> Any:
    """What tells whether an attribute or an argument has been changed."""
    if isinstance(value, torch.Tensor):
        return id(value), value.is_inference() or value._version
    if isinstance(value, dict | list | tuple):
        items = list(value.values() if isinstance(value, dict) else value)
        return len(items), [_summary(item) for item in items[-64:]]
    if isinstance(value, _GENERATORS):
        return object()
    return value if isinstance(value, int | float | str) else id(value)


def _state(module: Module, args: Any, kwargs: Any) -> Any:
    """Batch norm's running statistics are left out, since training does not read them."""
    parts = [vars(part) for part in module.modules() if not isinstance(part, torch.nn.modules.batchnorm._NormBase)]
    objects = [vars(arg) for arg in (*args, *kwargs.values()) if hasattr(arg, "__dict__")]
    return [_summary(part) for part in (*parts, *objects, args, kwargs)]


def _is_spread(module: Module) -> bool:
    return any(kind.__module__.startswith(_SPREAD) for kind in type(module).__mro__)


def _is_eligible(module: Module) -> bool:
    if next(module.children(), None) is None or type(module).__getstate__ is not Module.__getstate__:
        return False
    return not any(
        part._forward_hooks or part._forward_pre_hooks or part._backward_hooks or _is_spread(part)
        for part in module.modules()
    )


def _is_stock(module: Module) -> bool:
    """Whether it runs only PyTorch's own code. A transformer's layers take their activation from the program."""
    home = type(module).__module__
    if not home.startswith("torch.nn.modules.") or home.endswith(".transformer") or "forward" in vars(module):
        return False
    if module._forward_hooks or module._forward_pre_hooks or _global_forward_hooks or _global_forward_pre_hooks:
        return False
    return all(part is None or _is_stock(part) for part in module._modules.values())


class WholeModules:
    def __init__(self, tape: Tape, paused: Callable[[], Any], call_whole: Callable[..., Any]) -> None:
        self._tape, self._paused, self._call_whole = tape, paused, call_whole
        self._trials: weakref.WeakKeyDictionary[Module, int] = weakref.WeakKeyDictionary()  # passed; -1 if one failed
        self._gaps = 0
        self._waits = itertools.cycle(_BETWEEN_SURVEYS)

    def survey(self, site: sites.Site) -> int:
        """Considers the outermost module round a call. Returns how many calls to wait before the next."""
        called = sites.modules(site)
        if not any(isinstance(module, torch.nn.DataParallel) for module in called):  # it copies their attributes
            if self._tape.calls < _STOCK_ONLY:
                called = [module for module in called if len(module._modules) >= _FEWEST_LAYERS and _is_stock(module)]
            module = next((module for module in reversed(called) if self._trials.get(module, 0) >= 0), None)
            if module is not None and module not in self._trials:
                self._trials[module] = 0 if module._compiled_call_impl is None and _is_eligible(module) else -1
                if self._trials[module] == 0:  # PyTorch calls this in its place, and neither copies nor saves it
                    module._compiled_call_impl = functools.partial(self._call, weakref.ref(module))
        return next(self._waits)

    def _call(self, reference: "weakref.ref[Module]", /, *args: Any, **kwargs: Any) -> Any:
        module = reference()
        assert module is not None
        if _is_compiling() or replay.is_running():
            return module._call_impl(*args, **kwargs)
        is_users = not _is_stock(module)
        if is_users and self._tape.calls < _STOCK_ONLY:  # it has been given a hook or a layer
            self._forget(module)
            return module._call_impl(*args, **kwargs)
        if self._trials[module] < _TRIALS:
            return self._try(module, args, kwargs)
        if self._tape.gaps > self._gaps:  # some module gives out tensors other than by returning them
            self._refuse(module)
            return module._call_impl(*args, **kwargs)
        again = functools.partial(_call_as_it_was, module, module.training)
        return self._call_whole(module._call_impl, again, args, kwargs, is_users=is_users)

    def _try(self, module: Module, args: Any, kwargs: Any) -> Any:
        tape = self._tape
        with self._paused() as is_recording:
            before = is_recording and _state(module, args, kwargs)
        outer, tape.strangers = tape.strangers, []
        try:
            result = module._call_impl(*args, **kwargs)
        finally:
            strangers, tape.strangers = tape.strangers, outer
        with self._paused():
            if not is_recording:
                return result
            own = [list(vars(part).values()) for part in module.modules()]
            known = set(map(id, tensors_in((own, args, kwargs))))
            if _state(module, args, kwargs) != before or any(id(stranger) not in known for stranger in strangers):
                self._refuse(module)
            elif torch.is_grad_enabled() or not any(weight.requires_grad for weight in module.parameters()):
                self._trials[module] += 1
                self._gaps = tape.gaps
                tape.add_weights(module.parameters())
                if self._trials[module] == _TRIALS:
                    for part in module.modules():
                        if part is not module and self._trials.get(part, -1) >= 0:
                            self._forget(part)
        return result

    def retire(self) -> None:
        """Leaves every module as it was, before the program compiles some."""
        for module in [module for module, trials in self._trials.items() if trials >= 0]:
            self._refuse(module)

    def _forget(self, module: Module) -> None:
        """A later survey may take it up again."""
        self._refuse(module)
        del self._trials[module]

    def _refuse(self, module: Module) -> None:
        self._trials[module] = -1
        if isinstance(module._compiled_call_impl, functools.partial):
            del module._compiled_call_impl


def _call_as_it_was(module: Module, training: bool, /, *args: Any, **kwargs: Any) -> Any:
    flags = {part: part.training for part in module.modules()} if module.training != training else {}
    for part in flags:
        part.training = training
    try:
        return module._call_impl(*args, **kwargs)
    finally:
        for part, flag in flags.items():
            part.training = flag
