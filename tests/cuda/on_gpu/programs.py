"""The stages that load the plug-in and run test programs."""

import json
import os
import sys
from pathlib import Path

from stage import ROOT, Stage, Trouble, Verdict

MOST_LINES_SHOWN = 8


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


def run_programs(stage: Stage, names: list[str]) -> None:
    passed = []

    def run(name: str) -> None:
        child = stage.start([stage.setting.build / "tests" / name])
        said: list[str] = []
        test, has_failed, count = "", False, 0

        def account() -> str:
            return "\n    ".join(
                [f"{f'in {test}, ' if test else ''}after {count} had passed", *said[-MOST_LINES_SHOWN:]]
            )

        try:
            while (line := child.hear(stage.deadline)) is not None:
                tag = line[:12].strip("[] ")
                if tag == "RUN":
                    test, said = line[13:], []
                elif tag == "OK":
                    passed.append(test)
                    test, count = "", count + 1
                elif tag == "FAILED" and test:
                    stage.fault(Verdict.FAILED, "\n    ".join([f"{name} {test}", *said[:MOST_LINES_SHOWN]]))
                    test, said, has_failed = "", [], True
                else:
                    said.append(line[:300])
        except Trouble as trouble:
            raise Trouble(trouble.verdict, account()) from None
        if child.process.returncode < 0 or test or (child.process.returncode and not has_failed):
            raise Trouble(Verdict.CRASHED, f"{child.ending()} {account()}")
        if not count and not has_failed:
            raise Trouble(Verdict.FAILED, "it ran no test")
        stage.setting.say(f"{name}: {count} passed")

    stage.each(names, run, str, jobs=len(names))
    stage.tally = f"{len(passed)} of its tests passed"
