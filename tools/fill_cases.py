#!/usr/bin/env python3
"""Runs op cases in TensorFlow and writes its results into them. tests/kernels/README.md describes the notation."""

import argparse
import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import tensorflow as tf
from case_graphs import GraphReader, Operand
from case_results import lay_out
from case_tensors import Scanner, format_tensor, read_tensor

NO_KERNEL = re.compile("No OpKernel|Could not find device|not in the list of allowed values|Op type not registered")


@dataclass
class Step:
    """One run, and the part of the text that holds what it is expected to give."""

    wanted: list[Operand]
    feeds: dict[str, tuple[tf.DType, np.ndarray]]
    reasoned: bool
    start: int
    end: int
    words: str = ""


@dataclass
class Case:
    reader: GraphReader
    steps: list[Step] = field(default_factory=list)


def read_step(reader: GraphReader, reasoned: bool) -> Step:
    scanner = reader.scanner
    scanner.take(r"run\b")
    wanted = [reader.read_operand()]
    while scanner.take(","):
        wanted.append(reader.read_operand())
    feeds: dict[str, tuple[tf.DType, np.ndarray]] = {}
    while scanner.take("," if feeds else r"with\b"):
        name = reader.read_operand().name
        scanner.expect("=")
        feeds[name if ":" in name else name + ":0"] = read_tensor(scanner)
    start, words = scanner.at, ""
    if scanner.take(r"! *\w+"):
        words = scanner.take("'[^']*'") or ""
    while scanner.take(">"):
        if not scanner.take(r"\w+\[[\d,]*\]\{sums[^}]*\}"):
            read_tensor(scanner)
    return Step(wanted, feeds, reasoned, start, scanner.at, words)


def read_case(scanner: Scanner) -> Case:
    case, reasoned = Case(GraphReader(scanner)), False
    while not scanner.at_end():
        if case.reader.read_definition() or scanner.take(r"tolerance +\S+"):
            continue
        if scanner.take(r"reasoned\b"):
            reasoned = True
        else:
            case.steps.append(read_step(case.reader, reasoned))
    return case


def open_session(graph_def: tf.compat.v1.GraphDef) -> tf.compat.v1.Session:
    config = tf.compat.v1.ConfigProto(operation_timeout_in_ms=20_000, device_count={"GPU": 0})
    # Placing only what a run needs also skips the pass that turns branches and loops into Switch and Merge.
    config.graph_options.place_pruned_graph = all("_lower_using_switch_merge" not in n.attr for n in graph_def.node)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return tf.compat.v1.Session(graph=graph, config=config)


def run_step(session: tf.compat.v1.Session, step: Step) -> list[str]:
    fetches: list[tf.Tensor] = []
    targets: list[tf.Operation] = []
    for wanted in step.wanted:
        name, _, slot = wanted.name.lstrip("^").partition(":")
        op = session.graph.get_operation_by_name(name)
        if wanted.name.startswith("^") or not op.outputs:
            targets.append(op)
        else:
            fetches += op.outputs if wanted.is_call else [op.outputs[int(slot or 0)]]
    values, _ = session.run([fetches, targets], {name: value for name, (_, value) in step.feeds.items()})
    return ["> " + format_tensor(fetch.dtype.base_dtype, value) for fetch, value in zip(fetches, values, strict=True)]


def run_alone(case: Case, step: Step) -> list[str]:
    """For a case whose graph TensorFlow refuses as a whole: runs one step on the nodes that it needs."""
    names = [re.sub(r"\^|:.*", "", name) for name in [*(wanted.name for wanted in step.wanted), *step.feeds]]
    with open_session(case.reader.graph_def(names)) as session:
        return run_step(session, step)


def error_code(error: Exception) -> str:
    return type(error).__name__.removesuffix("Error") if isinstance(error, tf.errors.OpError) else "InvalidArgument"


def error_message(error: Exception) -> str:
    text = re.sub(r"(?s)Original stack trace.*|\[\[.*?\]\]", "", getattr(error, "message", str(error)))
    lines = [line for line in text.splitlines() if line.strip() and not re.match(r" |Graph exec|Detected at", line)]
    return " ".join(lines)


class Filler:
    """Fills the cases of one file."""

    def __init__(self, path: Path, scratch: str, verbose: bool) -> None:
        self.path, self.scratch, self.verbose = path, scratch, verbose
        self.text = path.read_text()
        self.complete = True

    def say(self, step: Step, message: str) -> None:
        line = self.text.count("\n", 0, step.start) + 1
        print(f"{self.path}:{line}: {message[:300]}", file=sys.stderr)

    def cases(self) -> list[tuple[str, Case]]:
        headings = list(re.finditer(r"^case (.*)", self.text, re.MULTILINE))
        ends = [heading.start() for heading in headings[1:]] + [len(self.text)]
        return [
            (heading[1], read_case(Scanner(self.text, heading.end(), end, str(self.path), self.scratch)))
            for heading, end in zip(headings, ends, strict=False)
        ]

    def results(self, case: Case, session: tf.compat.v1.Session | None, step: Step) -> list[str] | None:
        if self.verbose:
            self.say(step, "running")
        try:
            return run_step(session, step) if session else run_alone(case, step)
        except (tf.errors.OpError, ValueError) as error:
            if NO_KERNEL.search(str(error)):
                self.say(step, f"LEFT AS IT IS, since TensorFlow cannot run it: {error_message(error)}")
                self.complete = False
                return None
            result = f"! {error_code(error)} {step.words}".rstrip()
            if self.verbose or self.text[step.start : step.end].strip() != result:
                self.say(step, f"{error_code(error)}: {error_message(error)}")
            return [result]

    def edits(self, case: Case) -> list[tuple[Step, str]]:
        steps = [step for step in case.steps if not step.reasoned]
        try:
            session = open_session(case.reader.graph_def()) if steps else None
        except (tf.errors.OpError, ValueError):
            session = None
            self.say(steps[0], "TensorFlow refuses the case's graph as a whole, so its runs share no state")
        edits = []
        for step in steps:
            results = self.results(case, session, step)
            if results is not None:
                edits.append((step, lay_out(step.start - self.text.rfind("\n", 0, step.start) - 1, results)))
        if session:
            session.close()
        return edits

    def fill(self) -> None:
        text = self.text
        for step, new in reversed([edit for _, case in self.cases() for edit in self.edits(case)]):
            text = text[: step.start] + new.replace(self.scratch, "$SCRATCH") + text[step.end :]
        self.path.write_text(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="name each run, and show every error")
    parser.add_argument("--graph", nargs=2, metavar=("CASE", "OUT.pb"), help="write one case's GraphDef instead")
    options = parser.parse_args()
    tf.get_logger().setLevel("ERROR")
    with tempfile.TemporaryDirectory() as scratch:
        fillers = [Filler(path, scratch, options.verbose) for path in options.files]
        if options.graph:
            name, out = options.graph
            cases = {title: case for filler in fillers for title, case in filler.cases()}
            if name not in cases:
                parser.error(f"there is no case '{name}'")
            Path(out).write_bytes(cases[name].reader.graph_def(hide_shapes=False).SerializeToString())
            return 0
        for filler in fillers:
            filler.fill()
    return 0 if all(filler.complete for filler in fillers) else 1


if __name__ == "__main__":
    sys.exit(main())
