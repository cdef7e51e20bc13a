"""Fixtures for the package's tests. In a checkout: `ninja -C build installed && PYTHONPATH=python pytest`.

The tests' own process imports no framework. They run their programs with `python`, which does so once for all of them.
"""

import os
from pathlib import Path

import pytest
from fork_server import ForkServer

# What a test can ask to have imported already. Each list that is used costs seconds, so there are few.
PRELOADS = {
    None: ["numpy"],
    "tensorflow": ["tensorflow", "tensorflow.compat.v1", "keras", "tf_keras"],
    "torch": ["torch", "torch._dynamo", "onnx"],
}

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ["CUDA_VISIBLE_DEVICES"] = ""
if "PYTHONPATH" in os.environ:  # the programs run in other folders
    folders = os.environ["PYTHONPATH"].split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(str(Path(folder).resolve()) for folder in folders)


@pytest.fixture(scope="session")
def fork_servers():
    servers = {}
    yield servers
    for server in servers.values():
        server.close()


@pytest.fixture
def start_python(fork_servers, tmp_path):
    """Starts `python ARGUMENTS` in tmp_path, with a framework already imported, and returns a fork_server.Process."""
    started = []

    def start(*arguments, preload=None, cwd=tmp_path, env=None, stdin=""):
        if preload not in fork_servers:
            fork_servers[preload] = ForkServer(PRELOADS[preload])
        started.append(fork_servers[preload].start(arguments, cwd, env or {}, stdin))
        return started[-1]

    yield start
    for process in started:
        process.close()


@pytest.fixture
def python(start_python):
    """The same, but waits, and returns a CompletedProcess: `python("-m", "gdbg", "why", script, preload="torch")`."""
    return lambda *arguments, **options: start_python(*arguments, **options).wait()
