"""The stages that load the plug-in and run test programs."""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from stage import ROOT, Stage, Trouble, Verdict

MOST_LINES = 8  # of what a test has printed
INDENT = "\n    "


def listed(stage_name: str) -> list[str]:
    rows = (line.split() for line in (ROOT / "tests/cuda/gpu_tests.txt").read_text().splitlines())
    return [program for name, program in rows if name == stage_name]


def list_devices(stage: Stage) -> dict:
    child = stage.start([stage.setting.build / "gdbg", "devices", "--json"])
    lines = list(iter(lambda: child.hear(stage.deadline), None))
    if child.process.returncode:
        raise Trouble(Verdict.CRASHED, " ".join([f"gdbg devices: {child.ending()}.", *lines]))
    return json.loads(lines[-1])


def load(stage: Stage) -> None:
    """Leaves a process on the GPU. Without one, the driver may let it go, and each start takes seconds more."""
    setting = stage.setting
    listing = list_devices(stage)
    if "cannot be loaded" in listing.get("no_gpu", ""):
        # Where NVIDIA's libraries are not the system's, they may have come with a Python package such as PyTorch.
        folders = [setting.environment.get("LD_LIBRARY_PATH"), "/usr/local/cuda/lib64"]
        folders[1:1] = [str(folder) for path in sys.path for folder in sorted(Path(path).glob("nvidia/*/lib"))]
        setting.environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
        listing = list_devices(stage)
    if "no_gpu" in listing:
        setting.lacks_gpu = True
        raise Trouble(Verdict.FAILED, f"there is no GPU: {listing['no_gpu']}")
    example = ["examples/classifier.pbtxt", "--init", "init", "--fetch", "loss", "--target", "train"]
    done = stage.gdbg(["run", *example, "--batch", "--device", setting.device])
    gpu = next((each for each in listing["devices"] if each["name"].endswith(setting.device)), None)
    stage.tally = f"{gpu['description']}, {gpu['memory'] / 1e9:.1f} GB" if gpu else ""
    if done.returncode:
        raise Trouble(Verdict.FAILED, f"the example: {(done.stderr + done.stdout).strip()}")
    setting.resident = stage.children.pop()


@dataclass
class Progress:
    """Of a cmocka program."""

    stage: Stage
    program: str
    test: str = ""  # that is running
    said: list[str] = field(default_factory=list)  # since it began
    passed: int = 0
    failed: int = 0

    def take(self, line: str) -> None:
        tag = line[:12].strip("[] ")
        if tag == "RUN":
            self.test, self.said = line[13:], []
            return
        if not self.test or tag not in ("OK", "SKIPPED", "FAILED"):
            self.said.append(line[:300])
            return
        self.passed += tag == "OK"
        self.failed += tag == "FAILED"
        if tag == "SKIPPED":
            self.stage.setting.say(f"{self.program}: skipped {self.test}")
        if tag == "FAILED":
            self.stage.fault(Verdict.FAILED, INDENT.join([f"{self.program} {self.test}", *self.said[:MOST_LINES]]))
        self.test, self.said = "", []

    def account(self) -> str:
        place = f"in {self.test}, " if self.test else ""
        return INDENT.join([f"{place}after {self.passed} had passed", *self.said[-MOST_LINES:]])


def run_program(progress: Progress) -> None:
    stage = progress.stage
    child = stage.start([stage.setting.build / "tests" / progress.program])
    try:
        while (line := child.hear(stage.deadline)) is not None:
            progress.take(line)
    except Trouble as trouble:
        raise Trouble(trouble.verdict, progress.account()) from None
    status = child.process.returncode
    if status < 0 or progress.test or (status and not progress.failed):
        raise Trouble(Verdict.CRASHED, f"{child.ending()} {progress.account()}")
    if not progress.passed + progress.failed:
        raise Trouble(Verdict.FAILED, "it ran no test")
    stage.setting.say(f"{progress.program}: {progress.passed} of {progress.passed + progress.failed} passed")


def run_programs(stage: Stage, names: list[str]) -> None:
    programs = [Progress(stage, name) for name in names]
    stage.each(programs, run_program, lambda each: each.program, jobs=len(programs))
    stage.tally = f"{sum(each.passed for each in programs)} of its tests passed"
