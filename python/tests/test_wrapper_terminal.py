"""The wrapper's prompt and stepper in a terminal."""

import os
import shlex
import subprocess
import sys
import time

import pytest

PROGRAM = """
import gdbg, os, tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
left = tf.Variable(2.5, name="left")
root = tf.sqrt(left.assign_sub(tf.multiply(0.5, 2, "share")), "root")
raw = tf.Session()
for ui in ("curses", "readline"):
    raw.run(left.initializer)
    sess = gdbg.LocalCLIDebugWrapperSession(raw, ui_type=ui)
    stepped = sess.invoke_node_stepper(gdbg.NodeStepper(sess, root), restore_variable_values_on_exit=ui == "curses")
    roots = [f"{sess.run(root):.2f}" for _ in range(3)]
    input(f"{ui} gave {stepped:.2f}, then {' '.join(roots)}.")
    os.system("clear")
"""


class Terminal:
    def __init__(self, socket):
        self._socket = socket

    def tmux(self, *words):
        command = ["tmux", "-S", self._socket, "-f", "/dev/null", "-u", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def await_words(self, words):
        deadline = time.monotonic() + 200
        while words not in (screen := self.tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            assert "Pane is dead" not in screen, screen
            time.sleep(0.05)

    def type(self, line, until):
        self.tmux("send-keys", "-l", line, ";", "send-keys", "Enter")
        self.await_words(until)


@pytest.fixture
def terminal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tmux")
    (folder / "program.py").write_text(PROGRAM)
    terminal = Terminal(folder / "socket")
    settings = f"HOME={folder} XDG_CONFIG_HOME={folder} XDG_STATE_HOME={folder} TMPDIR={folder} LC_ALL=C.UTF-8"
    command = f"{settings} {shlex.quote(sys.executable)} program.py"
    start = ["new-session", "-d", "-x", "120", "-y", "60", "-c", os.fspath(folder), command]
    terminal.tmux(*start, ";", "set-option", "remain-on-exit", "on")
    yield terminal
    terminal.tmux("kill-server")


def test_prompt_and_stepper_under_both_front_ends(terminal):
    # Under curses a colon opens the command line. There the injected 0.5 is undone on exit, and under readline kept.
    for colon, first_nan, ending in [(":", 3, "1.22, then 0.71 nan nan."), ("", 4, "1.41, then 1.00 0.00 nan.")]:
        terminal.await_words("paused before left" if colon else "(run 1, stepping)>")
        terminal.type(f"{colon}cont share", until="before AssignSub")
        terminal.type(f"{colon}inject share 0.5", until="has the new value")
        terminal.type(f"{colon}exit", until="asks for run 2")
        terminal.type(f"{colon}run -f has_inf_or_nan", until=f"Run {first_nan} has tensors that pass")
        terminal.type(f"{colon}why", until="program.py:5")
        terminal.type(f"{colon}quit", until=f"gave {ending}")
        terminal.tmux("send-keys", "Enter")
