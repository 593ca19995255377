"""Runs the chosen parts, prints their results and saves their figures."""

import argparse
import contextlib
import fnmatch
import functools
import json
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from rig import BUILD, PCCTL, PCD, ROOT, processes, run

from ..parts import PARTS
from . import contenders, signals, workloads
from .lab import Lab
from .sheet import Sheet, plain, print_checks


def run_program(program: Path, lab: Lab, sheet: Sheet) -> None:
    """Run a part that is a program of its own. It prints its tables, and may save its figures."""
    with tempfile.TemporaryDirectory() as folder:
        figures = Path(folder) / "figures.json"
        environment = {**os.environ, "PCD_BENCH_JSON": str(figures)}
        environment["PYTHONPATH"] = f"{ROOT}/tests:{ROOT}/tests/integration"
        if lab.options.quick:
            environment["PCD_BENCH_QUICK"] = "1"
        if lab.options.rounds:
            environment["PCD_BENCH_ROUNDS"] = str(lab.options.rounds)
        with subprocess.Popen([program], cwd=ROOT, env=environment, process_group=0) as process:
            try:
                status = process.wait()
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGINT)
        if figures.exists():
            sheet.tables = json.loads(figures.read_text())
    if status:
        raise RuntimeError(f"exit status {status}")


def all_parts() -> dict:
    programs = {}
    for path in sorted(ROOT.glob("tests/bench/*/run")):
        if path.is_file() and os.access(path, os.X_OK):
            programs[path.parent.name] = functools.partial(run_program, path)
            programs[path.parent.name].__doc__ = f"{path.relative_to(ROOT)}"
    return {**PARTS, **programs}


def positive(kind: type):
    def number(text: str):
        if not 0 < (value := kind(text)) < 1e6:
            raise ValueError
        return value

    return number


def parse_options(parts: dict) -> argparse.Namespace:
    listing = "\n".join(f"  {name:22}{part.__doc__}" for name, part in parts.items())
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description="Compares pcd with perf and samply, and holds it against its targets.",
        epilog=f"parts:\n{listing}\n\nPCD_BUILD names a build to use instead of build/release.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="PART", help="a part, or `compare` or `scale` (default: all)")
    add("-c", "--contenders", default=",".join(contenders.ALL), help="(default: %(default)s)")
    add("-q", "--quick", action="store_true", help="fewer and shorter rounds")
    add("-r", "--rounds", type=positive(int), help="how often to repeat each measurement")
    add("-s", "--seconds", type=positive(float), help="how long each recording lasts")
    add("-o", "--output", type=Path, help="the JSON file (default: build/bench/TIME.json)")
    add("--prepare", action="store_true", help="install and build all that it needs, and stop")
    options = parser.parse_args()
    options.contenders = list(dict.fromkeys(options.contenders.split(",")))
    for name in set(options.contenders) - set(contenders.ALL):
        parser.error(f'no contender "{name}"; there are {", ".join(contenders.ALL)}')
    chosen = set() if options.names else set(parts)
    for name in options.names:
        if not (matches := fnmatch.filter(parts, name) or fnmatch.filter(parts, f"{name}-*")):
            parser.error(f'no part "{name}"; --help lists them')
        chosen.update(matches)
    options.names = [name for name in parts if name in chosen]
    return options


def describe_machine() -> dict:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "cpus": f"{len(workloads.CPUS)} of {model[1] if model else platform.machine()}",
        "kernel": platform.release(),
        "perf": run("perf", "--version").split()[-1],
        "build": str(BUILD),
        "load at the start": f"{os.getloadavg()[0]:.2f}",
    }


def run_part(name: str, part, lab: Lab, sheet: Sheet) -> None:
    print(f"\n## {name}", flush=True)
    start, stolen = time.monotonic(), processes.stolen_seconds()
    try:
        part(lab, sheet)
    except Exception as error:
        traceback.print_exc()
        sheet.fail(name, error)
    sheet.seconds = time.monotonic() - start
    print_checks(sheet.checks)
    stolen = processes.stolen_seconds() - stolen
    print(f"\n({sheet.seconds:.0f} s; the hypervisor took {stolen:.1f} s of CPU)", flush=True)


def print_summary(sheets: dict[str, Sheet], missing: dict[str, str]) -> None:
    checks = [check for sheet in sheets.values() for check in sheet.checks]
    if sum(bool(sheet.checks) for sheet in sheets.values()) > 1:
        print("\n## Verdicts")
        order = list(dict.fromkeys(check.what for check in checks))
        print_checks(sorted(checks, key=lambda check: order.index(check.what)))
    print()
    for name, reason in missing.items():
        print(f"{name} did not start: {reason}")
    for name, sheet in sheets.items():
        for failure in sheet.failures:
            print(f"FAILED in {name}: {failure}")
    counts = [f"{n} {verdict}" for verdict, n in Counter(c.verdict for c in checks).items()]
    print(", ".join([*counts, f"{sum(sheet.seconds for sheet in sheets.values()):.0f} s"]))


def main(build) -> int:
    """Return 1 if something could not be measured. A missed target is a result, not a failure."""
    parts = all_parts()
    options = parse_options(parts)
    if os.geteuid() != 0:
        sys.exit("tests/bench/run: profiling containers needs root; run it with sudo")
    build()
    if not (PCD.exists() and PCCTL.exists()):
        sys.exit(f"tests/bench/run: {BUILD} holds no pcd and pcctl; build it, or unset PCD_BUILD")
    workloads.build_programs()
    if options.prepare:
        contenders.Samply.install()
        return 0

    output = options.output or workloads.BUILT / time.strftime("%Y%m%d-%H%M%S.json", time.gmtime())
    output.parent.mkdir(parents=True, exist_ok=True)
    machine, sheets = describe_machine(), {}
    print("; ".join(f"{key}: {value}" for key, value in machine.items()))
    signals.exit_on_them()
    with contextlib.ExitStack() as cleanup:
        lab = Lab(options, cleanup)
        try:
            for name in options.names:
                sheets[name] = Sheet()
                run_part(name, parts[name], lab, sheets[name])
                results = {"machine": machine, "missing": lab.missing, "parts": sheets}
                output.write_text(json.dumps(plain(results), indent=1) + "\n")
        finally:
            signals.ignore()
        print_summary(sheets, lab.missing)
        print(f"Wrote {output}", flush=True)
    return int(any(sheet.failures for sheet in sheets.values()))
