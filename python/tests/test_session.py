"""gdbg.Session, which needs no framework."""

from pathlib import Path

import numpy as np
import pytest

import gdbg

CLASSIFIER = Path(__file__).parents[2] / "examples/classifier.pbtxt"


def write_model(path, op="Log", dtype="DT_FLOAT"):
    path.write_text(f"""
        node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: {dtype} }} }} }}
        node {{ name: "y" op: "{op}" input: "x" attr {{ key: "T" value {{ type: {dtype} }} }} }}
    """)
    return path


@pytest.fixture
def logarithm(tmp_path):
    with gdbg.Session(write_model(tmp_path / "log.pbtxt")) as session:
        yield session


def test_results_have_the_form_of_the_fetches(logarithm):
    x = np.arange(1, 7, dtype=">f8").reshape(2, 3).T
    result = logarithm.run({"both": ("x", ["y"])}, {"x": x})
    assert isinstance(result["both"], tuple)
    assert result["both"][0].dtype == np.float32
    np.testing.assert_allclose(result["both"][1][0], np.log(x), rtol=1e-6)
    assert logarithm.run(feeds={"x": 1}) == {"y:0": 0}


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        ("DT_STRING", [["a\0", "é"]], np.array([[b"a\0", "é".encode()]], object)),
        ("DT_BFLOAT16", [1.001], np.float32([1])),
        ("DT_BOOL", True, np.array(True)),
        ("DT_QINT8", [-3], np.int8([-3])),
        ("DT_INT32", np.zeros((0, 2)), np.zeros((0, 2), np.int32)),
    ],
)
def test_dtypes_pass_both_ways(tmp_path, dtype, value, expected):
    result = gdbg.Session(write_model(tmp_path / "m.pbtxt", "Identity", dtype)).run("y", {"x": value})
    np.testing.assert_array_equal(result, expected, strict=True)


def test_mistakes_are_named(logarithm, tmp_path):
    with pytest.raises(gdbg.Error, match=r"missing\.pb"):
        gdbg.Session(tmp_path / "missing.pb")
    with pytest.raises(gdbg.Error) as raised:
        gdbg.Session(CLASSIFIER).run("los")
    assert raised.value.code == "NotFound"
    assert "loss" in raised.value.details["suggestions"][0]
    with pytest.raises(gdbg.Error, match="the feed 'x'"):
        logarithm.run("y", {"x": 1e300})
    with pytest.raises(gdbg.Error, match="the feed 'x'"):
        logarithm.run("y", {"x": [None]})
    with pytest.raises(gdbg.Error, match="nonsense"):
        logarithm.execute("nonsense")
    with pytest.raises(gdbg.Error, match="--no-such-flag"):
        logarithm.why(no_such_flag=1)
    logarithm.close()
    with pytest.raises(gdbg.Error, match="closed"):
        logarithm.run("y", {"x": 1})


def test_why_explains_the_latest_run(logarithm):
    logarithm.run("y", {"x": [1, 2]})
    assert "node" not in logarithm.why()
    logarithm.run("y", {"x": [1, -2]})
    answer = logarithm.why()
    assert (answer["node"], answer["run"], answer["index"], answer["operands"]) == ("y", 2, [1], [-2])
    assert "Log" in str(answer)
    assert logarithm.execute("goto 1\npt x")["value"] == [1, 2]


def test_why_follows_training_that_goes_on_afterwards():
    with gdbg.Session(CLASSIFIER, init="init") as session, gdbg.Session(CLASSIFIER, init="init") as unasked:
        for _ in range(100):
            loss = session.run("loss", targets="train")
            np.testing.assert_array_equal(loss, unasked.run("loss", targets="train"))
            if not np.isfinite(loss):
                break
            session.execute("goto 1\nlt")
        assert session.why()["node"] == "loss/Log"


def test_why_with_feeds_goes_through_them(logarithm):
    answer = logarithm.why(feeds={"x": np.float32([1, 2, 3, 4, -5, 6])}, minibatch=2)
    assert (answer["node"], answer["run"], answer["rows"]) == ("y", 3, [4])
    assert "Log" in answer.text


def test_check_looks_at_the_runs_so_far_or_at_its_own():
    with gdbg.Session(CLASSIFIER, init="init") as session:
        for _ in range(3):
            session.run("loss", targets="train")
        names = {variable["name"] for variable in session.check()["variables"]}
        assert names == {"hidden/weights", "hidden/biases", "output/weights", "output/biases"}
        assert "runs 1 to 2" in session.check(fetch="loss", target="train", runs=2).text


def test_diff_uses_the_latest_feeds(logarithm, tmp_path):
    logarithm.run("y", {"x": [1.0]})
    assert logarithm.diff(logarithm)["first"] is None
    first = logarithm.diff(write_model(tmp_path / "neg.pbtxt", "Neg"))["first"]
    assert (first["node"], first["max_abs_diff"]) == ("y", 1)


def test_dumps_are_removed_at_exit(python, tmp_path):
    (tmp_path / "temporary").mkdir()
    program = f"""
import gdbg, os
session = gdbg.Session({str(CLASSIFIER)!r}, init="init")
session.run("loss")
session.execute("lt")
print(len(os.listdir("temporary")), *sorted({{"tensorflow", "torch", "onnx"}} & set(os.sys.modules)))
"""
    assert python("-c", program, env={"TMPDIR": tmp_path / "temporary"}).stdout == "1\n"
    assert not any((tmp_path / "temporary").iterdir())
