"""Translators and rewrites, by the name of the ATen op with no overload and no trailing underscore."""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

TRANSLATORS: dict[str, Callable[..., Any]] = {}
REWRITES: dict[str, Callable[..., Any]] = {}


class UnsupportedError(Exception):
    """A translator has no nodes for these arguments."""


def _adder(table: dict[str, Callable[..., Any]], names: tuple[str, ...]) -> Callable[[_Function], _Function]:
    def add(function: _Function) -> _Function:
        table.update(dict.fromkeys(names, function))
        return function

    return add


def translates(*names: str) -> Callable[[_Function], _Function]:
    return _adder(TRANSLATORS, names)


def rewrites(*names: str) -> Callable[[_Function], _Function]:
    return _adder(REWRITES, names)
