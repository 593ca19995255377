"""Each version and kind of build of CPython, under the tests of the system's own."""

import pytest
from integration.test_python import *  # noqa: F403
from languages import assert_chain, record
from rig.runtimes import PYTHONS, SHARED_PYTHON, Runtime


@pytest.fixture(params=[*PYTHONS, SHARED_PYTHON], ids=str)
def python(request):
    return request.param


@pytest.mark.parametrize(
    ("packages", "complaint"),
    [(("python=3.8",), "older than 3.9"), (("python-freethreading=3.14",), "free-threaded")],
)
def test_an_unknown_build_keeps_its_native_stack_and_says_so(apps, pcctl, packages, complaint):
    apps.start(
        Runtime(packages[0].replace("=", "-"), "python", "bin/python3", packages), "split.py"
    )
    profile = pcctl.profile("-c", "app")
    assert profile.share(";_start;.*_PyEval_EvalFrameDefault") > 0.9
    assert complaint in profile.warnings["runtime_frames"]["message"]


@pytest.mark.parametrize("version", PYTHONS[3:], ids=str)
def test_trampolines_give_each_frame_once_on_either_back_end(apps, pcctl, schema, capture, version):
    apps.start(version, "-X", "perf", "split.py")
    frame = "{}" if capture == "bpf" else "py::{}:/app/split.py"
    chain = ";".join(frame.format(x) for x in ("<module>", "main", "serve", "handle", "(hot|cold)"))
    assert_chain(record(pcctl, schema)[1], chain, 0.95)
