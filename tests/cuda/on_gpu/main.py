"""Tests and times gdbg on this machine's GPU. It exits with 0 only if every stage that was asked for has passed."""

import argparse
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import conformance
import programs
import workloads
from stage import ROOT, Setting, Stage, Trouble, Verdict

# The most telling come first. Each has its seconds, and any that the earlier ones have left.
STAGES: dict[str, tuple[Callable[[Stage], None], float]] = {
    "load": (programs.load, 40),
    "kernels": (lambda stage: programs.run_programs(stage, programs.listed("kernels")), 65),
    "conformance": (conformance.run_cases, 90),
    "eviction": (lambda stage: programs.run_programs(stage, programs.listed("eviction")), 35),
    "comparison": (workloads.compare, 55),
    "benchmark": (workloads.benchmark, 95),
    "debugger": (lambda stage: programs.run_programs(stage, programs.listed("debugger")), 70),
}


def stage_and_seconds(word: str) -> tuple[str, float | None]:
    name, _, seconds = word.partition("=")
    if name not in STAGES:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(STAGES)}")
    return name, float(seconds) if seconds else None


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(prog="gpu-test", description=__doc__)
    add = parser.add_argument
    add("stages", nargs="*", type=stage_and_seconds, metavar="STAGE[=SECONDS]", help=f"of {', '.join(STAGES)}")
    add("--patience", type=float, default=1, metavar="X", help="multiply the usual deadlines, which add up to 450 s")
    add("--log", type=argparse.FileType("w"), metavar="FILE", help="write the results there too, as they come")
    add("--device", default="GPU:0")
    add("--peer-device", help="PyTorch's name for it, or none to go without PyTorch")
    add("--build", type=path, default=ROOT / "build")
    add("--conformance", type=path, default=ROOT.parent / "shared/conformance")
    add("--workloads", default=str(ROOT / "build-workloads"), metavar="FOLDER[:FOLDER...]")
    add("--libraries", type=path, help="a folder of those that gdbg needs")
    return parser.parse_intermixed_args()


def setting_of(options: argparse.Namespace, scratch: Path) -> Setting:
    # The test programs are not where gdbg is, so they would not find the plug-in.
    plugin = Path(os.environ.get("GDBG_CUDA_PLUGIN") or options.build / "runtime/cuda/gdbg-cuda.so").resolve()
    environment = os.environ | {"GDBG_CUDA_PLUGIN": str(plugin), "GDBG_TEST_DEVICE": options.device}
    environment["TMPDIR"] = str(scratch)
    if options.libraries:
        libraries = [str(options.libraries), os.environ.get("LD_LIBRARY_PATH")]
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, libraries))
    folders = [Path(folder).resolve() for folder in options.workloads.split(os.pathsep)]
    peer = options.peer_device or options.device.replace("GPU", "cuda")
    return Setting(options.build, options.conformance, folders, options.device, peer, scratch, environment, options.log)


def run_stage(name: str, stage: Stage) -> None:
    stage.setting.say(f"== {name}, within {stage.seconds:.0f} s")
    try:
        STAGES[name][0](stage)
    except Trouble as trouble:
        stage.fault(trouble.verdict, str(trouble))
    except Exception:  # a fault of this script's must not cost the later stages
        stage.fault(Verdict.CRASHED, traceback.format_exc(limit=-3))
    finally:
        stage.end()


def run_stages(setting: Setting, chosen: dict[str, float | None], patience: float) -> bool:
    summary, failed, spare = [], [], 0.0
    for name, exactly in chosen.items():
        if setting.lacks_gpu:
            summary.append(f"{name:12} {Verdict.NOT_RUN.value}")
            continue
        start = time.monotonic()
        stage = Stage(setting, STAGES[name][1] * patience + spare if exactly is None else exactly)
        run_stage(name, stage)
        seconds = time.monotonic() - start
        spare = stage.seconds - seconds if exactly is None else spare
        verdicts = ", ".join(verdict.value for verdict in Verdict if verdict in stage.verdicts)
        failed += [name] if verdicts else []
        summary.append(f"{name:12} {verdicts or 'passed'} in {seconds:.0f} s{': ' * bool(stage.tally)}{stage.tally}")
        setting.say(summary[-1])
    setting.say("\n".join(["== summary", *summary, f"FAILED: {' '.join(failed)}" if failed else "All passed."]))
    return not failed


def main() -> None:
    options = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    chosen = {"load": None} | (dict(options.stages) or dict.fromkeys(STAGES))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        setting = setting_of(options, Path(scratch))
        try:
            passed = run_stages(setting, chosen, options.patience)
        finally:
            if setting.resident:
                setting.resident.kill()
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
