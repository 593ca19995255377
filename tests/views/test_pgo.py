"""Go's compiler optimizes by a profile that was taken of a container."""

import os
import re
import shutil
import subprocess

import pytest
from rig import ROOT

SOURCE = ROOT / "tests/workloads/annotate/shapes.go"


def line_of(text):
    return SOURCE.read_text().split(text)[0].count("\n") + 1


@pytest.fixture(scope="module")
def go(scratch):
    """Run a Go that has -pgo, in a module that holds the workload."""
    program = shutil.which("go", path=f"{ROOT}/build/go/bin:{os.environ['PATH']}")
    folder = scratch()
    shutil.copy(SOURCE, folder)
    (folder / "go.mod").write_text("module shapes\n\ngo 1.21\n")
    settings = {"GOCACHE": str(scratch()), "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}

    def call(*words):
        done = subprocess.run(
            [program, *map(str, words)],
            cwd=folder,
            env={**os.environ, **settings},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return call


def test_go_inlines_and_devirtualizes_what_a_stripped_program_spent_its_time_on(
    go, engine, pcctl, scratch
):
    root = scratch()
    plain = go("build", "-gcflags=-m", "-ldflags=-s -w", "-o", root / "shapes")
    assert "inlining call to step" in plain
    assert not re.search("inlining call to (hot|cold)Mix|devirtualizing", plain)
    engine.make_image("shapes:1", root)
    engine.start("shapes", "/shapes", image="shapes:1").await_ready()
    recording = pcctl.start("-c", "shapes")
    recording.await_function("main.hotMix", 200)
    recording.await_function("main.(*square).area", 200)
    saved = recording.interrupt().path
    engine.clear()
    pgo = pcctl.folder / "default.pgo"
    pcctl.succeed("report", saved, "-o", pgo)

    raw = go("tool", "pprof", "-raw", pgo)
    for name in ("step", "hotMix", "measure"):
        assert re.search(rf"main\.{name} \S+ s={line_of(f'func {name}(')}\b", raw), raw

    guided = go("build", f"-pgo={pgo}", "-gcflags=-m", "-o", root / "guided")
    assert re.search(rf":{line_of('inlined by profile')}:\d+: inlining call to hotMix", guided)
    assert re.search(
        rf":{line_of('devirtualized by profile')}:\d+: PGO devirtualizing .* to \(\*square\).area",
        guided,
    )
    assert "inlining call to coldMix" not in guided

    instructions = pcctl.succeed("annotate", saved, "measure").stdout
    assert re.search(r"call r\w+ <main\.\(\*square\)\.area>", instructions), instructions
