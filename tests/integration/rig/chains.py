"""Builds the programs of tests/workloads/stacks, and holds their stacks against known chains.

A chain is a regular expression for a whole folded stack, less its kernel frames.
"""

import os
import re
import subprocess
from collections import Counter

from . import ROOT, run

SOURCES = ROOT / "tests/workloads/stacks"
TARGET = 0.995
MIN_SAMPLES = 1000

BASE = ["-D_GNU_SOURCE", "-O2", "-pthread", "-fomit-frame-pointer"]
GCC = ["gcc", *BASE]
CLANG = ["clang", *BASE]
MUSL = ["musl-gcc", *BASE]
X86 = [*GCC, "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]

# What lies between two of a program's own functions: frames of the C library, whose names depend
# on its version and on its debug data, but none of the program's and no mark of a cut.
OWN = "|".join(re.findall(r"^FRAME .*?(\w+)\((?!\()", (SOURCES / "frames.c").read_text(), re.M))
FOREIGN = rf"(?:;(?!(?:main|{OWN}|\[truncated\]|\[unknown\].*)(?:;|$))[^;]+)"
# musl's _start has no size, and so may have no name.
START = rf"(?:_start|[^;]+\+0x\w+){FOREIGN}{{1,8}}"
INNER = f"{START};main;outer;inner"

ACTS = {
    "plain": f"{INNER};plain;hot",
    "prologues": f"{INNER};prologues(;brief)?{FOREIGN}?",
    "allocas": f"{INNER};allocas(;sized(;brief)?)?{FOREIGN}?",
    "realigned": f"{INNER};realigned(;aligned(;brief)?)?{FOREIGN}?",
    "last_call": f"{INNER};last_call;for_good;hot",
    "deep 100 64": f"{INNER};deep(;descend){{100}};hot",
    "sorting": f"{INNER};sorting({FOREIGN}+(;compare)?)?",
    "library": f"{INNER};library{FOREIGN}*",
    "stubs": f"{INNER};stubs{FOREIGN}{{0,2}}",
    "clocks": f"{INNER};clocks{FOREIGN}*",
    "system_calls": f"{INNER};system_calls{FOREIGN}*",
    "threads": rf"(?!\[)[^;]+{FOREIGN}{{1,2}};contend{FOREIGN}*",
    "exiting": f"{INNER};exiting{FOREIGN}+;farewell;hot",
    "signals 0": f"{INNER};signals;interrupted{FOREIGN};handler;hot",
    "signals 4": f"{INNER};signals;interrupted{FOREIGN};handler;hot",
}

# Those that only the back end bpf can follow to their ends.
SCHEDULER = f".*;schedule{FOREIGN}*"
LIVE_ACTS = {
    "deep 1000 64": f"{INNER};deep(;descend){{1000}};hot",
    "deep 20 8192": f"{INNER};deep(;descend){{20}};hot",
    "untouched": f"{INNER};untouched;hot",
    "other_stack": f"{INNER};other_stack;interrupted{FOREIGN};handler;hot",
    **{
        f"coroutines {depth}{where}": (
            rf"(?!\[)[^;]+;coroutine(;resumed){{{depth}}}{FOREIGN}*|{SCHEDULER}"
        )
        for depth, where in [(3, ""), (100, ""), (100, " thread")]
    },
}

GO_MAIN = "runtime.goexit;runtime.main;main.main;main.outer"
GO_RUNTIME = r"(?:;(?!main\.|\[truncated\]|\[unknown\])[^;]+)"
# The runtime's own threads and goroutines, and the scheduler between goroutines.
GO_BACKGROUND = rf"(runtime\.)?(mstart|mcall|morestack|gogo|goexit){GO_RUNTIME}*"
GO_HOT = f"{GO_MAIN}(;main.inner(;main.hot(;main.mix)?)?)?{GO_RUNTIME}*|{GO_BACKGROUND}"


def user_stacks(folded):
    """Return the weight of each stack, without its process and its kernel frames."""
    stacks = Counter()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        frames = [frame for frame in stack.split(";")[1:] if not frame.endswith("_[k]")]
        stacks[";".join(frames)] += int(weight)
    return stacks


def share(stacks, chain):
    return sum(n for stack, n in stacks.items() if re.fullmatch(chain, stack)) / stacks.total()


def assert_chain(stacks, chain, target=TARGET):
    """Check that nearly all stacks are this chain."""
    others = [f"{n} {stack}" for stack, n in stacks.most_common() if not re.fullmatch(chain, stack)]
    print(f"{share(stacks, chain):.2%} of {stacks.total()} match")
    assert share(stacks, chain) >= target, "\n".join(others[:10])


class Stage:
    """Builds each program once, and samples it."""

    def __init__(self, folder):
        self.folder = folder
        self.built = {}

    def build(self, *command, cwd=SOURCES, **options):
        """Return the program made by a command that lacks only `-o`."""
        key = (command, cwd, str(options))
        if key not in self.built:
            path = self.folder / f"program{len(self.built)}"
            run(*command, "-o", path, cwd=cwd, **options)
            self.built[key] = path
        return self.built[key]

    def build_go(self, package, *flags, **variables):
        # Go wants a home for its cache, and a service's environment may have none.
        environment = {"HOME": str(self.folder), **os.environ, **variables}
        command = ["go", "build", "-buildvcs=false", *flags]
        return self.build(*command, cwd=SOURCES / package, env=environment)

    @staticmethod
    def sample(pcctl, *command, at_least=MIN_SAMPLES, **options):
        """Return enough user stacks of a program that prints a line when ready, and a profile."""
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
            try:
                assert process.stdout.readline() == b"\n"
                stacks = Counter()
                while stacks.total() < at_least:
                    profile = pcctl.profile("--pid", process.pid, "-F", 2999, duration=0.4)
                    stacks += user_stacks(profile.folded)
                return stacks, profile
            finally:
                process.kill()
