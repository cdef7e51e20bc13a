"""A stage of the test: its deadline, what it has found, and the processes that it starts."""

import contextlib
import enum
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO, TypeVar

ROOT = Path(__file__).resolve().parents[3]
MOST_FAULTS_SHOWN = 12  # of one stage; the log has them all

Item = TypeVar("Item")


class Verdict(enum.Enum):
    FAILED = "FAILED"
    CRASHED = "CRASHED"
    LATE = "MISSED ITS DEADLINE"
    NOT_RUN = "NOT RUN"


class Trouble(Exception):
    def __init__(self, verdict: Verdict, why: str) -> None:
        super().__init__(why)
        self.verdict = verdict


@dataclass
class Setting:
    build: Path
    conformance: Path
    workloads: list[Path]
    device: str
    peer_device: str
    scratch: Path
    environment: dict[str, str]  # of gdbg and the test programs, whose libraries may not suit Python
    log: TextIO | None
    lock: threading.Lock = field(default_factory=threading.Lock)
    lacks_gpu: bool = False  # the one trouble after which the other stages are not tried
    resident: "Child | None" = None  # a process that stays on the GPU from the first stage to the last

    def say(self, text: str, aloud: bool = True) -> None:
        with self.lock:
            if self.log:
                print(text, file=self.log, flush=True)
            if aloud:
                print(text, flush=True)


class Child:
    """A process with a group of its own, whose lines are awaited only until a deadline."""

    def __init__(self, words: Sequence[object], environment: dict[str, str] | None) -> None:
        self.process = subprocess.Popen(
            [str(word) for word in words],
            cwd=ROOT,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        self.lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            for line in output:
                self.lines.put(line.rstrip("\n"))
        self.process.wait()
        self.lines.put(None)

    def tell(self, line: str) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):  # its end shows when it is next heard
            os.write(self.process.stdin.fileno(), f"{line}\n".encode())

    def hear(self, deadline: float) -> str | None:
        """The next line, or None once the process has ended."""
        try:
            return self.lines.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            self.kill()
            raise Trouble(Verdict.LATE, "no answer in time") from None

    def finish(self, deadline: float) -> None:
        """Lets it end by itself, which is when a sanitizer reports leaks."""
        assert self.process.stdin
        self.process.stdin.close()
        said = list(iter(lambda: self.hear(deadline), None))
        if self.process.returncode:
            raise Trouble(Verdict.FAILED, "\n".join([f"{self.ending()} at the end", *map(str, said[:40])]))

    def ending(self) -> str:
        status = self.process.returncode
        return f"killed by {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"

    def kill(self) -> None:
        """Without waiting for it, since a process that is stuck in the driver may never end."""
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)


class Stage:
    def __init__(self, setting: Setting, seconds: float) -> None:
        self.setting = setting
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds
        self.verdicts: list[Verdict] = []
        self.children: list[Child] = []
        self.tally = ""  # for the summary
        self.own = threading.local()

    def fault(self, verdict: Verdict, text: str) -> None:
        self.verdicts.append(verdict)
        count = len(self.verdicts)
        self.setting.say(f"{verdict.value} {text}", aloud=count <= MOST_FAULTS_SHOWN or not self.setting.log)
        if count == MOST_FAULTS_SHOWN + 1 and self.setting.log:
            self.setting.say(f"The rest are in {self.setting.log.name}.")

    def soon(self) -> float:
        """The deadline for one of many things, so that a hang costs at most half of the stage."""
        return min(self.deadline, time.monotonic() + self.seconds / 2)

    def start(self, words: Sequence[object], is_ours: bool = True) -> Child:
        child = Child(words, self.setting.environment if is_ours else None)
        self.children.append(child)
        return child

    def end(self) -> None:
        self.deadline = 0
        for child in self.children:
            child.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # the next stage wants their memory
            for child in self.children:
                child.process.wait(timeout=2)

    def each(self, items: Iterable[Item], work: Callable[[Item], None], name: Callable[[Item], str], jobs: int) -> int:
        """Returns how many were done without trouble. Trouble with one does not stop the others."""

        def attempt(item: Item) -> bool | None:
            if time.monotonic() >= self.deadline:
                return None
            try:
                work(item)
            except Trouble as trouble:
                self.fault(trouble.verdict, f"{name(item)}: {trouble}")
                return False
            return True

        pool = ThreadPoolExecutor(min(jobs, len(os.sched_getaffinity(0))))
        try:
            results = list(pool.map(attempt, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if None in results:
            self.fault(Verdict.LATE, f"with {results.count(None)} of {len(results)} not begun")
        return results.count(True)

    def gdbg(self, words: Sequence[object], folder: Path = ROOT) -> subprocess.CompletedProcess[str]:
        """Runs `gdbg WORDS` in the process that this thread keeps."""
        server = getattr(self.own, "server", None) or self.start([self.setting.build / "tests/many_runs"])
        self.own.server = None
        with (
            tempfile.NamedTemporaryFile("r", errors="replace", dir=self.setting.scratch) as out,
            tempfile.NamedTemporaryFile("r", errors="replace", dir=self.setting.scratch) as err,
        ):
            argv = ["gdbg", *map(str, words)]
            server.tell(json.dumps({"folder": str(folder), "out": out.name, "err": err.name, "words": argv}))
            deadline, said = self.soon(), []
            while (answer := server.hear(deadline)) is not None and not answer.isdigit():
                said.append(answer)
            if answer is None:
                raise Trouble(Verdict.CRASHED, " ".join([f"{server.ending()}.", *said, err.read()[-300:]]).strip())
            done = subprocess.CompletedProcess(argv, int(answer), out.read(), err.read())
        # After a fault in a kernel, CUDA fails for as long as the process lives.
        if done.returncode and f"{self.setting.device}: " in done.stdout + done.stderr:
            server.kill()
        else:
            self.own.server = server
        return done
