"""What stepping and going back cost, on the workloads many_nodes (20,000 nodes) and mlp_training."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import Words, Workload, argument_parser, cost_of, report

PLAIN_RUNS = 100
STEPS = 150
SMALL_GRAPH_NODES = 200
TRAINING_RUNS = 5000
HISTORY_MEGABYTES = (1024, 64)  # the default, and a budget that makes snapshots thin out


@dataclass(frozen=True)
class Session:
    seconds: list[float]  # of each command
    megabytes: float


def small_graph_words(gdbg: Path, folder: Path) -> list[object]:
    """The start of many_nodes as a model of its own: the same ops on the same shapes."""
    typed = "attr { key: 'T' value { type: DT_FLOAT } }"
    nodes = [
        "name: 'input' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }",
        f"name: 'Neg' op: 'Neg' input: 'input' {typed}",
    ]
    older, newer = "Neg", "input"
    for i in range(SMALL_GRAPH_NODES // 2):
        nodes.append(f"name: 'group0/add_{i}' op: 'AddV2' input: '{older}' input: '{newer}' {typed}")
        nodes.append(f"name: 'group0/Tanh_{i}' op: 'Tanh' input: 'group0/add_{i}' {typed}")
        older, newer = newer, f"group0/Tanh_{i}"
    model = folder / "small.pbtxt"
    model.write_text("".join(f"node {{ {node} }}\n" for node in nodes))
    return [gdbg, "run", model, "--feed", "input=random[16]", "--fetch", newer]


def timed_session(words: Words, commands: Sequence[str], rounds: int) -> Session:
    """Each command's best time, as --log-usage gives it."""
    sessions = []
    for _ in range(rounds):
        with tempfile.NamedTemporaryFile("r") as log:
            script = [word for command in commands for word in ("-ex", command)]
            cost = cost_of([*words, "--batch", "--log-usage", log.name, *script])
            sessions.append(Session([float(line.split("\t")[1]) for line in log], cost.megabytes))
    best = [min(times) for times in zip(*(session.seconds for session in sessions), strict=True)]
    return Session(best, max(session.megabytes for session in sessions))


def measure_stepping(large: Words, small: Words, rounds: int) -> None:
    # The first run of a process also plans, which counts as loading.
    first_run, later_runs = timed_session(large, ["run -n", f"run -n -t {PLAIN_RUNS}"], rounds).seconds
    plain_run = later_runs / PLAIN_RUNS
    (opening,) = timed_session(large, ["invoke_stepper"], rounds).seconds
    reopening = timed_session(large, ["run -n", "invoke_stepper"], rounds).seconds[-1]
    print(f"many_nodes: a plain run takes {plain_run * 1e3:.2f} ms, the first {first_run * 1e3:.2f} ms")
    report(
        "invoke_stepper first, over the first plain run and two more", opening / (first_run + 2 * plain_run), at_most=1
    )
    report("invoke_stepper after a run, over a plain run", reopening / plain_run, at_most=3)

    def step_seconds(words: Words, start: str) -> float:
        return median(timed_session(words, [start, *["step"] * STEPS], rounds).seconds[1:])

    small_step = step_seconds(small, "step")
    print(f"{SMALL_GRAPH_NODES} nodes: a step takes {small_step * 1e6:.1f} us")
    report("a step at the start of many_nodes, over that", step_seconds(large, "step") / small_step)
    report("a step after 19,000 nodes of it, over that", step_seconds(large, "step -t 19000") / small_step)


def measure_goto(words: Words, rounds: int) -> None:
    commands = [f"run -n -t {TRAINING_RUNS}", f"goto {TRAINING_RUNS // 2}"]
    without_history = timed_session([*words, "--history-limit", "1"], ["run -n -t 10", "goto 5"], 1).megabytes
    for budget in HISTORY_MEGABYTES:
        session = timed_session([*words, "--history-limit", f"{budget}M"], commands, rounds)
        running, going_back = session.seconds
        print(f"mlp_training, --history-limit {budget}M: {TRAINING_RUNS} runs take {running:.2f} s")
        report(f"{commands[1]}, over those runs", going_back / running, at_most=0.05)
        report("memory for the history, over its limit", (session.megabytes - without_history) / budget, at_most=1)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("workloads", type=Path, help="the folder that make_workloads.py filled")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        large = Workload.read(options.workloads / "many_nodes").words(options.gdbg)
        measure_stepping(large, small_graph_words(options.gdbg, Path(scratch)), options.rounds)
    measure_goto(Workload.read(options.workloads / "mlp_training").words(options.gdbg), options.rounds)


if __name__ == "__main__":
    main()
