"""Where in the program a call was made, noted at little cost and put into words only for a capture."""

import dis
import functools
import linecache
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import torch

from gdbg.watch import is_users_file

# A frame's code, its instruction, the module that it calls if it is Module.__call__, and the site that called it.
Site = tuple[CodeType, int, torch.nn.Module | None, Any] | None

_MODULE_CALL = torch.nn.Module._wrapped_call_impl.__code__
_PACKAGE = str(Path(__file__).parent.parent)


class Stack:
    """Remembers the frames of the last call, since most of them are the next one's too."""

    def __init__(self) -> None:
        self._callers: dict[FrameType, Site] = {}  # outermost first

    def site(self, frame: FrameType | None) -> Site:
        callers = self._callers
        new = []
        while frame is not None and frame not in callers:
            new.append(frame)
            frame = frame.f_back
        while callers and next(reversed(callers)) is not frame:
            callers.popitem()
        site: Site = None
        if frame is not None:
            site = callers.pop(frame)
            new.append(frame)  # it may have moved on to another line
        for frame in reversed(new):
            callers[frame] = site
            code = frame.f_code
            site = code, frame.f_lasti, frame.f_locals["self"] if code is _MODULE_CALL else None, site
        return site

    def clear(self) -> None:
        """Lets go of the frames, and so of their variables."""
        self._callers.clear()


def extend(site: Site, frame: FrameType | None, until: FrameType) -> Site:
    """Adds the frames that `until` has called, down to `frame`. Another thread's are taken whole."""
    frames = []
    while frame is not None and frame is not until:
        frames.append(frame)
        frame = frame.f_back
    for frame in reversed(frames):
        if not frame.f_code.co_filename.startswith(_PACKAGE):
            module = frame.f_locals["self"] if frame.f_code is _MODULE_CALL else None
            site = frame.f_code, frame.f_lasti, module, site
    return site


def _outwards(site: Site) -> Iterator[tuple[CodeType, int, torch.nn.Module | None]]:
    while site is not None:
        yield site[:3]
        site = site[3]


def identity(site: Site) -> tuple[tuple[CodeType, int], ...]:
    """The same for every call that is made from the same place. Outermost first."""
    return tuple((code, instruction) for code, instruction, _ in _outwards(site))[::-1]


def modules(site: Site) -> list[torch.nn.Module]:
    """Those that were being called, innermost first."""
    return [module for _, _, module in _outwards(site) if module is not None]


@functools.lru_cache(maxsize=4096)
def line_of(code: CodeType, instruction: int) -> int:
    return next((line for start, end, line in code.co_lines() if line and start <= instruction < end), 0)


def users_place(site: Site) -> tuple[str, int] | None:
    """The innermost file and line that are the user's own."""
    for code, instruction, _ in _outwards(site):
        if is_users_file(code.co_filename):
            return code.co_filename, line_of(code, instruction)
    return None


def users_line(site: Site) -> str:
    place = users_place(site)
    return f"{Path(place[0]).name}:{place[1]}" if place else "an unknown line"


def _is_plumbing(code: CodeType) -> bool:
    if code.co_filename.startswith((_PACKAGE, "<frozen")):
        return True
    return code.co_filename in (_MODULE_CALL.co_filename, torch.overrides.__file__)


def traceback_text(site: Site) -> str:
    """In Python's own form, outermost first."""
    lines = []
    for code, instruction in identity(site):
        if not _is_plumbing(code) and (line := line_of(code, instruction)):
            lines.append(f'  File "{code.co_filename}", line {line}, in {code.co_name}\n')
            if text := linecache.getline(code.co_filename, line).strip():
                lines.append(f"    {text}\n")
    return "".join(lines)


@functools.lru_cache(maxsize=256)
def _for_loops(code: CodeType) -> list[tuple[int, int]]:
    return [(step.offset, step.argval) for step in dis.get_instructions(code) if step.opname == "FOR_ITER"]


@functools.lru_cache(maxsize=256)
def loops(place: tuple[tuple[CodeType, int], ...]) -> tuple[tuple[CodeType, int], ...]:
    """The `for` loops round a site's identity, in all its frames, outermost first."""
    return tuple((code, start) for code, at in place for start, end in _for_loops(code) if start < at < end)
