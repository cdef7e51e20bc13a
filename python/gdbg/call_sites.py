"""Where the user's code is, and whether two calls belong to one pass of its loop."""

import ast
import functools
import linecache
import sys
from types import FrameType

from gdbg.watch import is_users_file

Site = tuple[tuple[str, int, str], ...]  # the user's own frames, outermost first: file, line and function


def current_site(frame: FrameType | None = None) -> Site:
    frames = []
    frame = frame or sys._getframe(1)
    while frame is not None:
        if is_users_file(frame.f_code.co_filename):
            frames.append((frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))
        frame = frame.f_back
    return tuple(reversed(frames))


def site_text(site: Site) -> str:
    """As in "train.py:41"."""
    return f"{site[-1][0].rpartition('/')[2]}:{site[-1][1]}" if site else "an unknown line"


@functools.lru_cache(maxsize=256)
def in_same_pass(first: Site, second: Site) -> bool:
    """Whether control can have gone straight on from one to the other, without starting a pass of any loop."""
    if not first or not second:
        return False
    pairs = enumerate(zip(first, second, strict=False))
    at = next((at for at, (one, other) in pairs if one != other), None)
    if at is None:  # two calls on one line
        return True
    (file, line, function), (other_file, other_line, other_function) = first[at], second[at]
    if (file, function) != (other_file, other_function):
        return True  # two functions that one line calls
    if other_line < line:
        return False
    for node in _compound_statements(file):
        in_body = [node.body[0].lineno <= number <= (node.body[-1].end_lineno or 0) for number in (line, other_line)]
        if isinstance(node, ast.If):
            if in_body == [True, False] and other_line <= (node.end_lineno or 0):
                return False
        elif in_body == [False, True] and not node.lineno <= line <= (node.end_lineno or 0):
            return False
    return True


def _compound_statements(file: str) -> list[ast.If | ast.For | ast.While]:
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.If | ast.For | ast.While)]
