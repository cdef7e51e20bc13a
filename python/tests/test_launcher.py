"""A script under `python -m gdbg` behaves as it does under `python`."""

import json

import pytest


@pytest.fixture
def why(python, tmp_path):
    def run(text, *flags, arguments=(), **options):
        (tmp_path / "train.py").write_text(text)
        return python("-m", "gdbg", "why", *flags, "train.py", *arguments, **options)

    return run


def test_script_has_its_arguments_name_folder_and_input(why, tmp_path):
    (tmp_path / "neighbour.py").write_text("word = 'near'")
    text = "import sys, neighbour, __main__\nprint(sys.argv, __name__, __main__.__file__, neighbour.word, input())"
    done = why(text, "--seed", "3", arguments=["--json", "other.py"], stdin="typed\n")
    assert done.stdout == f"['train.py', '--json', 'other.py'] __main__ {tmp_path / 'train.py'} near typed\n"
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        ("raise SystemExit(7)", 7, "train.py failed"),
        ("raise SystemExit('no data')", 1, "no data"),
        ("import os, time\nos.kill(os.getpid(), 2)\ntime.sleep(60)", 130, "train.py was interrupted"),
        ("def (", 1, "SyntaxError"),
    ],
)
def test_exit_status_is_the_scripts(why, text, status, said):
    done = why(text)
    assert done.returncode == status
    assert said in done.stderr


def test_traceback_has_only_the_scripts_frames(why):
    done = why("x = 1\nraise KeyError('lost')")
    assert done.stderr.count('  File "') == 1
    assert 'train.py", line 2' in done.stderr
    assert "KeyError: 'lost'" in done.stderr


def test_json_is_alone_on_standard_output_and_is_no_all_clear(why):
    done = why("import os\nprint('python')\nos.write(1, b'c\\n')\nos.system('echo child')", "--json")
    assert json.loads(done.stdout) == {"watched": [], "notes": []}
    assert done.stderr.startswith("python\nc\nchild\n")
    assert "nothing has been checked" in done.stderr


def test_bad_usage_is_refused_before_the_script_runs(why, python, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "mine").write_text("kept")
    for flags, said in [(["--capture", "full"], "in the way"), (["--runs", "0"], "--runs"), (["--jsno"], "--jsno")]:
        done = why("print('ran')", *flags)
        assert (done.returncode, done.stdout) == (2, "")
        assert said in done.stderr
    assert "only why, run and check" in python("-m", "gdbg", "show", "train.py").stderr
    assert "No such file" in json.loads(python("-m", "gdbg", "why", "--json", "no.py").stdout)["error"]["message"]


def test_anything_else_goes_to_the_program(python):
    assert python("-m", "gdbg", "version").stdout.startswith("gdbg ")
    assert "missing.pb" in python("-m", "gdbg", "run", "-ex", "ps train.py", "missing.pb").stderr
