"""Stands in for `python ARGUMENTS`, without the seconds that importing a framework takes.

`python fork_server.py SOCKET MODULE...` imports the modules once, and then forks for each request. A framework starts
its threads when it first computes, so the fork is as good as a new process that began with those imports.
"""

import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path


class Process:
    """A forked Python, in a process group of its own."""

    def __init__(self, arguments, reply, out, err):
        self.arguments = arguments
        self._reply, self._out, self._err = reply, out, err
        self._status = None
        self.pid = int(reply.recv(32))

    @staticmethod
    def _read(file):
        return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")

    @property
    def stdout(self):
        """What it has printed so far."""
        return self._read(self._out)

    @property
    def stderr(self):
        return self._read(self._err)

    def send_signal(self, number):
        """To the whole group, as a terminal sends Ctrl-C."""
        os.killpg(self.pid, number)

    def wait(self, timeout=300):
        if self._status is None:
            self._reply.settimeout(timeout)
            try:
                self._status = int(self._reply.recv(32))
            except TimeoutError:
                raise subprocess.TimeoutExpired(self.arguments, timeout, self.stdout, self.stderr) from None
        return subprocess.CompletedProcess(self.arguments, self._status, self.stdout, self.stderr)

    def close(self):
        if self._status is None:
            with contextlib.suppress(ProcessLookupError):
                self.send_signal(signal.SIGKILL)
        for file in (self._reply, self._out, self._err):
            file.close()


class ForkServer:
    def __init__(self, modules):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, __file__, str(theirs.fileno()), *modules]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])

    def start(self, arguments, cwd, env, stdin):
        arguments = list(map(str, arguments))
        request = {"arguments": arguments, "cwd": str(cwd), "env": {name: str(value) for name, value in env.items()}}
        reply, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        out, err = (tempfile.TemporaryFile("a+b") for _ in range(2))  # noqa: SIM115
        with theirs, tempfile.TemporaryFile() as source:
            os.pwrite(source.fileno(), stdin.encode(), 0)
            files = [file.fileno() for file in (theirs, source, out, err)]
            socket.send_fds(self._socket, [json.dumps(request).encode()], files)
        return Process(arguments, reply, out, err)

    def close(self):
        self._socket.close()
        self._process.wait()


def serve(requests):
    """Returns a request, and only in the process that is to carry it out."""
    while True:
        message, files, _, _ = socket.recv_fds(requests, 1 << 20, 4)
        with contextlib.suppress(ChildProcessError):  # so that their CPU time counts as the tests'
            while os.waitpid(-1, os.WNOHANG if message else 0)[0]:
                pass
        if not message:
            os._exit(0)
        if os.fork() == 0:
            requests.close()
            fork_and_report(*files)
            return json.loads(message)
        for file in files:
            os.close(file)


def fork_and_report(reply, *streams):
    """Returns in a child. The parent tells the test its id, and later its exit status."""
    if child := os.fork():
        with contextlib.suppress(OSError):
            os.write(reply, b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os._exit(0)
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.write(reply, b"%d" % os.getpid())
    os.close(reply)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)


def carry_out(arguments, cwd, env):
    os.chdir(cwd)
    os.environ.update(env)
    tempfile.tempdir = None
    if arguments[0] == "-m":
        sys.argv, sys.path[0] = arguments[1:], cwd
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    elif arguments[0] == "-c":
        sys.argv, sys.path[0] = ["-c", *arguments[2:]], ""
        exec(arguments[1], {"__name__": "__main__"})
    else:
        sys.argv, sys.path[0] = arguments, str(Path(arguments[0]).resolve().parent)
        runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    gc.disable()
    for module in sys.argv[2:]:
        importlib.import_module(module)
    gc.freeze()  # or each fork would copy the whole heap in its first collection
    gc.enable()
    carry_out(**serve(socket.socket(fileno=int(sys.argv[1]))))
