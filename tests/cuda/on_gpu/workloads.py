"""The stages that compare the benchmark's workloads with the CPU, and time them."""

import importlib.util
import json
import math
import sys
import tempfile
from pathlib import Path

import weights
from stage import ROOT, Child, Stage, Trouble, Verdict

sys.path.append(str(ROOT / "bench"))
from measure import Workload

PROCESSES = 3
SECONDS_PER_TIMING = 0.2


def find(stage: Stage) -> list[Path]:
    if folders := weights.workloads_in(stage.setting.workloads):
        return folders
    places = ", ".join(map(str, stage.setting.workloads))
    raise Trouble(Verdict.NOT_RUN, f"there are no workloads in {places}; bench/make_workloads.py writes them")


def replies(stage: Stage, folder: Path, command: str, flags: list[object], statuses: tuple[int, ...] = (0,)) -> list:
    weights.put_back(folder)
    done = stage.gdbg([*Workload.read(folder).words(Path(), command)[1:], "--json", *flags])
    if done.returncode not in statuses:
        raise Trouble(Verdict.FAILED, f"exit status {done.returncode}: {(done.stderr + done.stdout).strip()[-300:]}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def compare(stage: Stage) -> None:
    def check(folder: Path) -> None:
        reply = replies(stage, folder, "diff", ["--devices", f"CPU:0,{stage.setting.device}"], (0, 1))[0]
        if reply["verdict"] != "agree" or not reply["tensors"]:
            raise Trouble(Verdict.FAILED, f"{reply['verdict']}, first at {json.dumps(reply['first'])[:400]}")
        stage.setting.say(f"{folder.name}: {len(reply['tensors'])} tensors agree")

    folders = find(stage)
    stage.tally = f"{stage.each(folders, check, lambda folder: folder.name, PROCESSES)} of {len(folders)} agree"


def command_seconds(stage: Stage, folder: Path, runs: int, commands: list[str]) -> list[float]:
    """As gdbg times them, which leaves out the loading of the model."""
    with tempfile.NamedTemporaryFile("r", dir=stage.setting.scratch) as log:
        script = [word for command in commands for word in ("-ex", command)]
        flags = ["--batch", "--device", stage.setting.device, "--runs", runs, "--log-usage", log.name, *script]
        if (reached := replies(stage, folder, "run", flags)[-1]["run"]) != runs:
            raise Trouble(Verdict.FAILED, f"it stopped at run {reached} of {runs}")
        return [float(line.split("\t")[1]) for line in log]


def seconds_per_run(stage: Stage, folder: Path) -> tuple[float, float]:
    """Of a plain run, and of one that checks every tensor. Each follows runs that are not timed."""
    estimate = command_seconds(stage, folder, 4, ["run -n -t 2"] * 2)[1] / 2
    runs = math.ceil(SECONDS_PER_TIMING / estimate)
    seconds = command_seconds(stage, folder, 3 * runs, [f"run -n -t {runs}"] * 2 + ["run -f has_inf_or_nan"])
    return seconds[1] / runs, seconds[2] / runs


class Peer:
    """bench/pytorch_peer.py. The benchmark goes on without it."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.child: Child | None = None
        if stage.setting.peer_device != "none" and importlib.util.find_spec("torch"):
            words = [sys.executable, ROOT / "bench/pytorch_peer.py", "--device", stage.setting.peer_device]
            self.child = stage.start(words, is_ours=False)
        greeting = self.hear()
        stage.setting.say(f"PyTorch {greeting['version']}" if greeting else "There is no PyTorch to compare with.")
        if greeting and not greeting["has_device"]:
            stage.setting.say(f"It cannot use {stage.setting.peer_device}, and is left out.")
            self.child = None

    def hear(self) -> dict | None:
        said: list[str] = []
        try:
            while self.child:
                line = self.child.hear(self.stage.soon())
                if line is None:
                    raise Trouble(Verdict.CRASHED, f"{self.child.ending()}. {' '.join(said[-2:])}")
                if line.startswith("{"):
                    return json.loads(line)
                said.append(line)
        except Trouble as trouble:
            self.stage.fault(trouble.verdict, f"PyTorch: {trouble}")
            self.child = None
        return None

    def seconds_per_run(self, name: str) -> float | None:
        if self.child:
            self.child.tell(name)
        return (self.hear() or {}).get("seconds")


def benchmark(stage: Stage) -> None:
    folders, peer = find(stage), Peer(stage)
    stage.setting.say("Milliseconds for a run, and gdbg's speed over PyTorch's. The aims are 1.0x, and 0.8x checking.")
    stage.setting.say(f"{'':20}{'plain':>10}{'checking':>10}{'PyTorch':>10}{'plain':>10}{'checking':>10}")

    def measure(folder: Path) -> None:
        ours, theirs = seconds_per_run(stage, folder), peer.seconds_per_run(folder.name)
        row = f"{folder.name:20}" + "".join(f"{1000 * seconds:10.3f}" for seconds in ours)
        if theirs:
            row += f"{1000 * theirs:10.3f}" + "".join(f"{theirs / seconds:9.2f}x" for seconds in ours)
        stage.setting.say(row)

    stage.tally = f"{stage.each(folders, measure, lambda folder: folder.name, jobs=1)} of {len(folders)} timed"
