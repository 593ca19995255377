"""Builds the programs of tests/workloads into a root filesystem."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import ROOT, run

SOURCES = ROOT / "tests/workloads"
CC = ["gcc", "-D_GNU_SOURCE", "-O2", "-fomit-frame-pointer", "-pthread"]
RUSTC = ["rustc", "-O", "-C", "codegen-units=1"]

RECIPES = {
    "split": [*CC, "-static", "split.c"],
    "split-pie": [*CC, "-pie", "-fPIE", "split.c"],
    "split-stripped": [*CC, "-s", "split.c"],
    # Not PIE, so that they share their addresses as well as a path.
    **{f"split-{x}": [*CC, "-no-pie", f"-DHOT=hot_{x}", "split.c"] for x in "abc"},
    **{f"{x}.so": [*CC, "-shared", "-fPIC", f"-DHOT=plugin_{x}", "plugin.c"] for x in "ab"},
    "acts": [*CC, "acts.c"],
    "bound": [*CC, "bound.c"],
    "jit": [*CC, "-fno-omit-frame-pointer", "jit.c"],
    "impostor": [*CC, "-rdynamic", "impostor.c"],
    "waits": [*CC, "-g", "modes/waits.c"],
    "heap": [*CC, "modes/heap.c"],
    "heap-jemalloc": [*CC, "modes/heap.c", "-l:libjemalloc.so.2"],
    "heap-musl": ["musl-gcc", *CC[1:], "modes/heap.c"],
    "calls": ["g++", "-O2", "-g", "modes/calls.cpp"],
    "parked": ["go", "build", "-ldflags=-s -w", "-o", "{output}", "modes/parked.go"],
    "tree": [*CC, "tree.c"],
    "names-cpp": ["g++", "-O2", "-static", "names.cpp"],
    "names-rust": [*RUSTC, "names.rs"],
    "names-rust-v0": [*RUSTC, "-C", "symbol-mangling-version=v0", "names.rs"],
}


def compile_one(name, folder):
    words = RECIPES[name] if "{output}" in RECIPES[name] else [*RECIPES[name], "-o", "{output}"]
    run(*(folder / name if word == "{output}" else word for word in words), cwd=SOURCES)


def build(folder):
    """Put every workload in folder/usr/bin, with its libraries, and return that."""
    programs = folder / "built"
    programs.mkdir()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: compile_one(name, programs), RECIPES))
    run(ROOT / "deploy/image-root", folder / "root", *programs.iterdir())
    for loader in Path("/lib").glob("ld-musl-*"):  # which ldd does not follow
        shutil.copy(loader, folder / "root/lib")
    return folder / "root/usr/bin"
