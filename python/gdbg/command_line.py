"""Splits a command line into the program's flags and the operands, some of which need Python."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gdbg.errors import Error
from gdbg.program import program_path

SCRIPT_ACTIONS = ("why", "run", "check")


@dataclass
class ScriptCommand:
    """`ACTION [--capture DIR] [FLAGS] SCRIPT [ARGS]`."""

    action: str
    script: str = ""
    arguments: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # for the program, when it replays
    capture: Path | None = None
    runs: int | None = None


def _program_flags() -> dict[str, bool]:
    """Each flag that the program has, and whether it takes a value."""
    text = subprocess.run([program_path(), "--help"], stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
    flags = {name: bool(value) for name, value in re.findall(r"^ +(-[-\w]+)( \S+)?(?:  |$)", text, re.MULTILINE)}
    return flags | {"--capture": True}


def split(words: Sequence[str]) -> Iterator[tuple[int, str | None, str | None]]:
    """Yields (index, flag, its value) for each flag after the action, and (index, None, word) for each operand."""
    takes_value = _program_flags()
    rest = iter(enumerate(words[1:], 1))
    for index, word in rest:
        flag, equals, value = word.partition("=")
        if not word.startswith("-"):
            yield index, None, word
        elif flag not in takes_value:
            return  # the program says what is wrong, and suggests a flag
        elif equals:
            yield index, flag, value
        else:
            yield index, flag, next(rest, (0, None))[1] if takes_value[flag] else None


def parse_script_command(words: Sequence[str]) -> ScriptCommand | None:
    """The command, if its first operand is a script."""
    if not any(word.endswith(".py") for word in words[1:]):
        return None
    command = ScriptCommand(words[0])
    for index, flag, value in split(words):
        if flag is None:
            command.script, command.arguments = words[index], list(words[index + 1 :])
            break
        if flag == "--capture" and value:
            command.capture = Path(value).absolute()  # the script may change the current folder
        elif flag == "--runs":
            command.runs = _count(value or "")
        else:
            command.flags += [flag] if value is None else [flag, value]
    if not command.script.endswith(".py"):
        return None
    if command.action not in SCRIPT_ACTIONS:
        raise Error(
            f"{command.script} is a script, which only why, run and check take. `gdbg why --capture DIR "
            f"{command.script}` writes a capture, which every action takes.",
            "InvalidArgument",
        )
    return command


def _count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]*", text):
        raise Error(f"--runs needs a number of steps, from 1, not '{text}'", "InvalidArgument")
    return int(text)
