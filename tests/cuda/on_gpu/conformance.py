"""The stage that runs every conformance case. Their own runner judges them, but its gdbg is a process that stays."""

import importlib.util
import subprocess
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType, SimpleNamespace

from stage import Stage, Trouble, Verdict

PROCESSES = 4
WHOLE_MODELS = ["training", "onnx/exported", "real"]  # which tell the most


def load_judge(stage: Stage) -> ModuleType:
    def run(words: list[str], cwd: Path, **_: object) -> subprocess.CompletedProcess[str]:
        return stage.gdbg(words[1:], cwd)

    loader = SourceFileLoader("judge", str(stage.setting.conformance / "run"))
    spec = importlib.util.spec_from_loader("judge", loader)
    assert spec
    judge = importlib.util.module_from_spec(spec)
    loader.exec_module(judge)
    vars(judge)["subprocess"] = SimpleNamespace(**vars(subprocess) | {"run": run})
    return judge


def group_of(case: str) -> str:
    return "/".join(case.split("/")[: 2 if case.startswith("onnx/") else 1])


def run_cases(stage: Stage) -> None:
    root = stage.setting.conformance
    lines = [line for path in root.glob("*/known.txt") for line in path.read_text().splitlines()]
    known = [f"/{name}/" for line in lines if (name := line.split("#")[0].strip().strip("/"))]
    found = sorted(str(path.parent.relative_to(root)) for path in root.rglob("case.json"))
    cases = [case for case in found if not any(name in f"/{case}/" for name in known)]
    if not cases:
        raise Trouble(Verdict.NOT_RUN, f"there are no cases in {root}")
    cases.sort(key=lambda case: [*WHOLE_MODELS, group_of(case)].index(group_of(case)))
    judge = load_judge(stage)
    options = SimpleNamespace(gdbg="gdbg", extra=f"--device {stage.setting.device}", show=False, timeout=None)
    results: dict[str, list[bool]] = {group_of(case): [] for case in cases}
    sizes = {group: sum(group_of(case) == group for case in cases) for group in results}

    def check(case: str) -> None:
        group, why = group_of(case), "it did not end"
        try:
            if why := judge.check(root / case, options):
                raise Trouble(Verdict.FAILED, why)
        finally:
            results[group].append(not why)
            if len(results[group]) == sizes[group]:
                stage.setting.say(f"{group}: {sum(results[group])} of {sizes[group]} passed")

    passed = stage.each(cases, check, str, PROCESSES)
    stage.tally = f"{passed} of {len(cases)} passed, in {len(stage.children)} processes"
    if len(found) > len(cases):
        stage.tally += f"; {len(found) - len(cases)} are known to fail on the CPU, and were left out"
    for child in stage.children if passed == len(cases) else []:
        child.finish(stage.deadline)
