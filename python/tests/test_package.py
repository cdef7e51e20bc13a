import pytest

import gdbg


def test_importing_the_package_imports_no_framework(python):
    done = python("-c", "import gdbg, sys; print(*sys.modules)")
    assert "gdbg" in done.stdout.split()
    assert not {"tensorflow", "keras", "tf_keras", "torch", "onnx"} & {*done.stdout.split()}


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no_such_name"):
        _ = gdbg.no_such_name


def test_the_entry_point_is_the_program(python):
    done = python("-c", "from gdbg.program import main; main()", "show", "missing.pb")
    assert done.returncode == 2
    assert "missing.pb" in done.stderr
