"""Cross-builds pcd, pcctl and the workloads, and boots the arm64 guests that run them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from arm64_guest import Guest

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / "build/arm64/programs"
SYSTEM = Path(os.environ.get("PCD_ARM64_SYSTEM", CHECKOUT / "build/arm64/system")).resolve()
COMPILERS = {".c": "aarch64-linux-gnu-gcc", ".cpp": "aarch64-linux-gnu-g++"}


@pytest.fixture(scope="session")
def sysroot():
    subprocess.run([CHECKOUT / "tests/arm64/make-root", SYSTEM], check=True)
    return SYSTEM / "root"


@pytest.fixture(scope="session")
def programs(sysroot):
    """pcd and pcctl, built for arm64."""
    choice, constants = BUILD / "sysroot.ini", f"[constants]\nsysroot = '{sysroot}'\n"
    # Meson reads the cross files' flags only once.
    if not (BUILD / "build.ninja").exists() or choice.read_text() != constants:
        shutil.rmtree(BUILD, ignore_errors=True)
        BUILD.mkdir(parents=True)
        choice.write_text(constants)
        files = ["--cross-file", CHECKOUT / "deploy/arm64.ini", "--cross-file", choice]
        options = ["-Dwerror=true", "-Dtests=disabled", "-Ddebug=false", "-Doptimization=1"]
        subprocess.run(["meson", "setup", *files, *options, BUILD, CHECKOUT], check=True)
    targets = ["daemon/pcd", "client/pcctl"]
    subprocess.run(["ninja", "-C", BUILD, "--quiet", *targets], check=True)
    return [BUILD / target for target in targets]


@pytest.fixture(scope="session")
def cross_compile(sysroot, tmp_path_factory):
    """cross_compile(NAME, SOURCE, FLAG...) gives a program for Guest.install.

    A relative SOURCE is in tests/workloads.
    """
    folder = tmp_path_factory.mktemp("workloads")

    def compile_one(name, source, *flags):
        path = CHECKOUT / "tests/workloads" / source
        compiler = [COMPILERS[path.suffix], f"--sysroot={sysroot}", "-D_GNU_SOURCE"]
        subprocess.run([*compiler, "-o", folder / name, path, *flags], check=True)
        return folder / name

    return compile_one


def boot(programs, shared, cpus):
    shared.chmod(0o777)
    machine = Guest(SYSTEM, shared, cpus)
    try:
        machine.install(*programs)
        yield machine
    finally:
        machine.stop()


@pytest.fixture(scope="session")
def guest(programs, tmp_path_factory):
    """A guest with one CPU, where counts repeat almost exactly."""
    yield from boot(programs, tmp_path_factory.mktemp("guest"), 1)


@pytest.fixture(scope="session")
def smp_guest(programs, tmp_path_factory):
    """A guest with two CPUs."""
    yield from boot(programs, tmp_path_factory.mktemp("smp-guest"), 2)
