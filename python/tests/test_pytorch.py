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


DETACHED = """
    {setup}
    for step in range(1, 7):
        x = torch.randn(16, 4)
        hidden = model[0](x).detach()  # here
        train(F.cross_entropy(model[3](hidden - hidden.max().detach()), x[:, :3].argmax(1)))
        {then}
"""


def test_check_finds_a_detach_that_starves_the_optimizer(why, script):
    path = script(DETACHED.format(setup="", then=""))
    answer, _ = why(path, action="check")
    line = next(n for n, text in enumerate(path.read_text().splitlines(), 1) if "# here" in text)
    finding = answer["findings"][0]
    assert (finding["finding"], finding["node"]) == ("no_gradient", "0.weight")
    assert f"0.weight and 1 more, which the detach at train.py:{line} cuts off" in finding["evidence"]


@pytest.mark.parametrize(
    ("setup", "then"),
    [
        ("optimizer = torch.optim.SGD(model[3].parameters(), 0.1)", ""),
        ("", "train(model[0](x).square().mean())"),
        ("", "for weight in model[0].parameters(): weight.data.mul_(0.99)"),
    ],
    ids=["not optimised", "trained by another pass", "a moving average"],
)
def test_a_detach_may_be_meant(why, script, setup, then):
    answer, _ = why(script(DETACHED.format(setup=setup, then=then)), status=0, action="check")
    assert answer["findings"] == []


LOOP = """
    {setup}
    for step in range(1, 23):
        x = torch.randn(16, 4)
        loss = F.cross_entropy(model(x), x[:, :3].argmax(1))
        {body}
"""
UPDATE = "optimizer.zero_grad(); loss.backward(); optimizer.step()"
IN_A_LIST = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers, self.out = [nn.Linear(4, 6)], nn.Linear(6, 3)
        def forward(self, x):
            return self.out(self.layers[0](x).tanh())
    model = Net()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)"""


@pytest.mark.parametrize(
    ("setup", "body", "kind", "words"),
    [
        ("", "loss.backward(); optimizer.step()", "stale_gradient", "In 21 of 22 updates"),
        ("", "optimizer.zero_grad(); loss.backward()", "no_update", "no optimizer takes a step"),
        ("", "loss.backward(); optimizer.zero_grad(); optimizer.step()", "no_update", "have been cleared"),
        ("model[3] = nn.Linear(6, 3)", UPDATE, "no_update", "3.weight are computed, but no optimizer has"),
        (IN_A_LIST, UPDATE, "no_update", "does not look inside Net.layers"),
        ("", f"loss = torch.tensor(loss.item(), requires_grad=True); {UPDATE}", "no_gradient", "any of the 4 weights"),
        ("", f"loss = nn.Linear(3, 1)(model(x)).square().mean(); {UPDATE}", "no_update", "made afresh"),
        ("", f"loss = F.nll_loss(model(x), x[:, :3].argmax(1)); {UPDATE}", "not_log_probabilities", "nll_loss at"),
    ],
    ids=["no zero_grad", "no step", "cleared", "new head", "plain list", "no history", "made afresh", "raw scores"],
)
def test_check_finds_faults_of_the_loop(why, script, setup, body, kind, words):
    answer, _ = why(script(LOOP.format(setup=setup, body=body)), action="check")
    assert answer["findings"][0]["finding"] == kind
    assert words in answer["findings"][0]["evidence"]


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("", "loss.backward(); optimizer.step(); [weight.grad.data.zero_() for weight in model.parameters()]"),
        ("", "loss.backward(); step % 4 or (optimizer.step(), optimizer.zero_grad(set_to_none=False))"),
        ("", "loss.backward(retain_graph=True); model.zero_grad(); loss.backward(); optimizer.step()"),
        ("optimizer = torch.optim.SGD(model[3].parameters(), 0.1)", UPDATE),
        ("model[3].spare = nn.Linear(4, 6); optimizer = torch.optim.SGD(model[3].parameters(), 0.1)", UPDATE),
        ("", f"loss = F.nll_loss(model(x).log_softmax(1) * x[:, 3:], x[:, :3].argmax(1)); {UPDATE}"),
    ],
    ids=["cleared by hand", "accumulated", "cleared between", "only the head", "a spare layer", "a policy gradient"],
)
def test_loops_have_many_healthy_forms(why, script, setup, body):
    answer, _ = why(script(LOOP.format(setup=setup, body=body)), status=0, action="check")
    assert answer["findings"] == []


def test_a_batch_of_ignored_labels_gets_its_own_remedy(why, script):
    answer, _ = why(script("train(F.cross_entropy(model(torch.randn(2, 4)), torch.tensor([-100, -100])))"))
    assert answer["remedy"].startswith("Every label in this batch is -100")


def test_check_finds_stale_gradients_in_an_update_by_hand(why, script):
    body = "loss.backward(); [weight.data.sub_(0.01 * weight.grad) for weight in model.parameters()]"
    answer, _ = why(script(LOOP.format(setup="", body=body)), action="check")
    assert answer["findings"][0]["finding"] == "stale_gradient"


def test_weights_that_another_pass_trains_are_not_frozen(why, script):
    answer, _ = why(script(DETACHED.format(setup="", then="train(model[0](x).square().mean())")), 0, "check")
    assert answer["notes"] == []


def test_a_model_that_is_gone_at_the_end_is_judged_all_the_same(why, script):
    path = script(LOOP.format(setup="", body="loss.backward(); optimizer.step()") + "    del model, optimizer, loss")
    assert why(path, action="check")[0]["findings"][0]["finding"] == "stale_gradient"


def test_gradients_that_are_0_have_not_been_cleared(why, script):
    answer, _ = why(script(LOOP.format(setup="", body=f"loss = model(x).sign().mean(); {UPDATE}")), action="check")
    assert [finding["finding"] for finding in answer["findings"]] == ["no_gradient"]


def test_check_sees_the_end_of_a_short_script(why, script):
    _, said = why(script(LOOP.format(setup="", body=UPDATE)), status=0, action="check")
    assert "Step 22 is run with the weights that the program ended with." in said
