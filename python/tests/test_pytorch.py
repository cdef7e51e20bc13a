"""PyTorch's training, in scripts that know nothing of gdbg."""

import json
import re
import subprocess
import textwrap
from pathlib import Path

import pytest

from gdbg.program import program_path

SCRIPTS = Path(__file__).parent / "pytorch"
PLANTED = sorted(path.name for path in SCRIPTS.glob("*.py") if "# the cause" in path.read_text())

# `python -m gdbg`, without the second that Python takes to unload PyTorch.
LAUNCH = """\
import os, sys, gdbg.launcher
try:
    gdbg.launcher.main()
except SystemExit as end:
    sys.stdout.flush()
    os._exit(end.code or 0)
"""

START = """\
import torch
import torch.nn.functional as F
from torch import nn
torch.manual_seed(0)
torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(4, 6), nn.Dropout(0.1), nn.Tanh(), nn.Linear(6, 3))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
def train(loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
"""


def cause_in(path):
    """The line and the step that its comment gives."""
    lines = enumerate(path.read_text().splitlines(), 1)
    return next((n, int(found[1])) for n, line in lines if (found := re.search(r"# the cause, in step (\d+)", line)))


def place_of(answer):
    return answer["source"]["line"], answer["step"]


@pytest.fixture
def torch_python(python):
    return lambda *arguments: python(*arguments, preload="torch", env={"TMPDIR": ".", "OMP_NUM_THREADS": 1})


@pytest.fixture
def script(tmp_path):
    def write(text):
        (tmp_path / "train.py").write_text(START + textwrap.dedent(text))
        return tmp_path / "train.py"

    return write


@pytest.fixture
def why(torch_python):
    def run(path, status=1, action="why"):
        done = torch_python("-c", LAUNCH, action, "--json", "--capture", "capture", path)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout), done.stderr

    return run


def test_graphs_give_pytorchs_loss_and_gradients(torch_python):
    done = torch_python(SCRIPTS / "layers.py")
    assert done.stdout == "30\n", done.stderr


@pytest.mark.parametrize("name", PLANTED)
def test_planted_fault_has_its_line_and_step(why, name):
    answer, _ = why(SCRIPTS / name)
    assert place_of(answer) == cause_in(SCRIPTS / name)
    assert answer.get("replay", {"agrees": True})["agrees"]


@pytest.mark.parametrize("name", ["gan.py", "scaler.py"])
def test_recorded_program_has_the_same_bits_and_goes_on(torch_python, tmp_path, name):
    start = "import gdbg, torch; gdbg.record_module(torch.nn.Identity(), 'kept')\n"
    (tmp_path / name).write_text(start + (SCRIPTS / name).read_text())
    plain, recorded = torch_python(SCRIPTS / name), torch_python(name)
    lines = plain.stdout.splitlines()
    assert len(lines) >= 20
    assert [line for line in recorded.stdout.splitlines() if line in lines] == lines
    assert recorded.returncode == 0
    assert f"Made at {name}:{cause_in(tmp_path / name)[0]} " in recorded.stdout.replace(f"{tmp_path}/", "")
    assert (tmp_path / "kept" / "capture.json").exists()


def test_gradient_is_explained_by_its_forward_op(why, script, tmp_path):
    path = script("""
        for step in range(1, 9):
            energy = model(torch.randn(5, 4)).square().sum(1) * (step != 3)
            train(energy.sqrt().mean())  # the cause, in step 3
    """)
    answer, _ = why(path)
    assert place_of(answer) == cause_in(path)
    assert (answer["forward"], answer["cause"]) == ("/Sqrt", "gradient of sqrt at 0, which divides by 0")
    assert "torch.sqrt" in answer["remedy"]
    assert answer["path"][-1].startswith("/gradients/3/Gemm_grad/")
    again = subprocess.run([program_path(), "why", "--json", tmp_path / "capture"], capture_output=True, text=True)
    assert place_of(json.loads(again.stdout)) == cause_in(path)


def test_weights_that_grew_are_divergence(why, script):
    answer, _ = why(
        script("""
        del model[2]
        optimizer.param_groups[0]["lr"] = 30
        for step in range(50):
            train(model(torch.randn(5, 4)).square().mean())
    """)
    )
    assert answer["clues"][-1]["name"].endswith((".weight", ".bias"))
    assert answer["remedy"].startswith("Training is diverging")


def test_nan_in_the_batch_has_its_row_and_first_use(why, script):
    path = script("""
        data = torch.randn(40, 4)
        data[23, 1] = torch.nan
        for (x,) in torch.utils.data.DataLoader(torch.utils.data.TensorDataset(data), 5):
            out = model(x)  # the cause, in step 5
            train(out.sum())
    """)
    answer, _ = why(path)
    assert (place_of(answer), answer["node"], answer["rows"]) == (cause_in(path), "x", [3])


def test_nan_in_prepared_data_has_the_line_that_made_it(why, script):
    path = script("""
        raw = torch.rand(40, 4)
        raw[23, 1] = -1
        data = raw.sqrt()  # the cause, in step 5
        for x in data.split(5):
            train(model(x).sum())
    """)
    assert place_of(why(path)[0]) == cause_in(path)


def test_nan_that_only_pytorchs_last_bits_give_is_still_explained(why, script):
    """ONNX has only erf, and in float64 1 - erf(7) is 0."""
    path = script("""
        tail = torch.erfc(model(torch.randn(5, 4)) * 0 + 7)
        train((1e-30 - tail).sqrt().sum())  # the cause, in step 1
    """)
    answer, said = why(path)
    assert place_of(answer) == cause_in(path)
    assert "so PyTorch's value of /Sub is fed" in said


def test_step_that_raises_is_replayed_to_its_error(why, script):
    answer, said = why(
        script("""
        for step in range(1, 9):
            labels = torch.tensor([0, 1, step])
            train(F.cross_entropy(model(torch.randn(3, 4)), labels))
    """),
        status=3,
    )
    assert (answer["error"]["step"], answer["error"]["origin"], answer["error"]["rows"]) == (3, "labels", [2])
    assert "Target 3 is out of bounds" in said


def test_script_that_stops_at_its_own_test_is_explained(why, script):
    path = script("""
        for step in range(1, 9):
            loss = (model(torch.randn(3, 4)).sum() * 0 + 3.5 - step).log()  # the cause, in step 4
            if torch.isnan(loss):
                break
            train(loss)
    """)
    assert place_of(why(path)[0]) == cause_in(path)


def test_skipped_updates_are_a_fault_only_when_no_scale_ends_them(why, script):
    path = script("""
        scaler = torch.amp.GradScaler("cpu")
        for step in range(1, 40):
            energy = model(torch.randn(5, 4)).square().sum(1) * (step != 2 and step < 6)
            optimizer.zero_grad()
            scaler.scale(energy.sqrt().mean()).backward()  # the cause, in step 6
            scaler.step(optimizer)
            scaler.update()
    """)
    answer, said = why(path)
    assert place_of(answer) == cause_in(path)
    assert "8 updates in a row are skipped" in said


def test_a_skipped_update_is_healthy_and_mentioned(why, script):
    answer, _ = why(
        script("""
        for step in range(1, 6):
            optimizer.zero_grad()
            (model(torch.randn(5, 4)).square() * (step != 2)).sqrt().mean().backward()
            if nn.utils.clip_grad_norm_(model.parameters(), 1).isfinite():
                optimizer.step()
    """),
        status=0,
    )
    assert answer["watched"][0]["steps"] == 5
    assert answer["notes"] == ["A loss or a gradient did hold NaN or Inf, once, but no update used it."]


def test_op_that_no_graph_has_is_named_and_passes_blame_on(why, script):
    path = script("""
        for step in range(1, 9):
            out = (model(torch.randn(5, 4)).sigmoid() + 2.5 - step).log()  # the cause, in step 3
            train(torch.fft.rfft(out).abs().lgamma().sum())
    """)
    answer, said = why(path)
    assert place_of(answer) == cause_in(path)
    assert re.search(r"The graph has no op for .*lgamma at train.py:15", said)


def test_long_training_keeps_no_batches_and_is_still_explained(why, script):
    """By then the module is recorded as one call."""
    path = script("""
        from torch.multiprocessing.reductions import StorageWeakRef
        class Deep(nn.Module):
            def __init__(self):
                super().__init__()
                self.inner = model
            def forward(self, x):
                for _ in range(20):
                    x = x.sin()
                return self.inner(x) / x.abs().sum()  # the cause, in step 150
        deep, batches, total = Deep(), [], 0
        for step in range(1, 151):
            x = torch.randn(5, 4) * (step != 150)
            batches.append(StorageWeakRef(x.untyped_storage()))
            loss = deep(x).square().mean()
            total = total + loss.detach()
            assert sum(not batch.expired() for batch in batches) <= 12
            assert step < 150 or deep._compiled_call_impl
            train(loss)
            with torch.no_grad():
                deep(x + 1)
    """)
    assert place_of(why(path)[0]) == cause_in(path)


def test_module_of_stock_layers_is_one_call_and_its_new_head_is_watched(why, script):
    path = script("""
        for step in range(1, 91):
            if step == 80:
                assert model._compiled_call_impl
                model.requires_grad_(False)
                model[3] = nn.Linear(6, 2)
                optimizer.add_param_group({"params": model[3].parameters()})
            energy = model(torch.randn(5, 4)).square().sum(1) * (step != 83)
            train(energy.sqrt().mean())  # the cause, in step 83
    """)
    answer, _ = why(path)
    assert place_of(answer) == cause_in(path)
    assert answer["replay"]["agrees"]


def test_check_finds_a_double_softmax(why, script):
    answer, _ = why(
        script("""
        for step in range(1, 21):
            x = torch.randn(16, 4)
            train(F.cross_entropy(model(x).softmax(1), x[:, :3].argmax(1)))
    """),
        action="check",
    )
    assert answer["findings"][0]["finding"] == "double_softmax"
    assert {variable["name"] for variable in answer["variables"]} == {"0.weight", "0.bias", "3.weight", "3.bias"}
