"""Real programs, recorded at once by pcd and by each runtime's usual profiler."""

import itertools
import json
import re
import time
from collections import Counter

import pytest
from languages import top_functions
from rig import frames, run
from rig.frames import share
from rig.runtimes import JAVAS, NODES, PYTHONS, conda

SECONDS = 15
FLIGHT_SETTINGS = """<configuration version="2.0"><event name="jdk.ExecutionSample">
<setting name="enabled">true</setting><setting name="period">1 ms</setting>
</event></configuration>"""


@pytest.fixture
def results(scratch):
    folder = scratch()
    folder.chmod(0o777)
    return folder


def compare(runtime, profile, schema, ours, theirs):
    total = theirs.total()
    top = theirs.most_common(5)
    ranks = [ours.index(name) + 1 if name in ours else None for name, _ in top]
    samples = [x for x in frames.samples_of(profile, schema) if x.own]
    whole = share(samples, lambda x: x.is_whole)
    named = sum(bool(frame.name) for x in samples for frame in x.own) / sum(
        len(x.own) for x in samples
    )
    print(f"{runtime}: ranks {ranks}, {whole:.2%} whole, {named:.2%} named; the peer took {total}")
    assert sum(map(bool, ranks)) >= 4, (ours, [(name, f"{n / total:.1%}") for name, n in top])
    assert min(whole, named) >= 0.98


@pytest.mark.parametrize("python", PYTHONS, ids=str)
def test_flask_against_py_spy(apps, pcctl, schema, results, python):
    spy = conda("py-spy") / "bin/py-spy"
    container = apps.start(python, "shop.py")
    recording = pcctl.start("-c", "app")
    flags = ["-r", 400, "-d", SECONDS, "-f", "raw", "--full-filenames", "-o", results / "raw"]
    run(spy, "record", *flags, "-p", container.pid)
    profile = recording.interrupt()
    theirs = Counter()
    for line in (results / "raw").read_text().splitlines():
        if leaf := re.search(r"([^;]+) \(([^;]+?)(?::\d+)?\) (\d+)$", line):
            theirs[leaf[1], leaf[2]] += int(leaf[3])
    # It has no qualified names.
    ours = [(x["name"].split(".")[-1], x["module"]) for x in top_functions(pcctl, profile)]
    compare(python, profile, schema, ours, theirs)


@pytest.mark.parametrize("java", JAVAS, ids=str)
def test_javac_against_flight_recorder(apps, engine, pcctl, schema, results, java):
    (results / "settings.jfc").write_text(FLIGHT_SETTINGS)
    apps.start_javac(java, flags=["-v", f"{results}:/results"])
    time.sleep(SECONDS)
    jcmd = ["exec", "app", java.path.with_name("jcmd"), 1]
    engine.docker(*jcmd, "JFR.start", "name=it", "settings=/results/settings.jfc")
    profile = pcctl.profile("-c", "app", duration=SECONDS)
    engine.docker(*jcmd, "JFR.stop", "name=it", "filename=/results/it.jfr")
    jfr = JAVAS[-1].path.with_name("jfr")
    text = run(jfr, "print", "--events", "ExecutionSample", "--stack-depth", 1, results / "it.jfr")
    theirs = Counter(re.findall(r"stackTrace = \[\s*(\S+)\(", text))
    compare(java, profile, schema, [x["name"] for x in top_functions(pcctl, profile)], theirs)


@pytest.mark.parametrize("node", NODES, ids=str)
def test_typescript_against_cpu_prof(apps, engine, pcctl, schema, results, node):
    flags = ["--cpu-prof", "--cpu-prof-dir=/results", "--cpu-prof-name=it.json"]
    apps.start(node, *flags, "compile.js", SECONDS, flags=["-v", f"{results}:/results"])
    start_us = 1e6 * time.monotonic()
    profile = pcctl.profile("-c", "app", duration=SECONDS)
    engine.docker("wait", "app")
    document = json.loads((results / "it.json").read_text())
    places = {entry["id"]: entry["callFrame"] for entry in document["nodes"]}
    times = itertools.accumulate(document["timeDeltas"], initial=document["startTime"])
    theirs = Counter()
    for number, time_us in zip(document["samples"], times, strict=False):
        place = places[number]
        if not start_us < time_us < start_us + 1e6 * SECONDS:  # it has the start-up too
            continue
        if place["url"]:  # the others, such as "(garbage collector)", are no functions
            unnamed = f"(anonymous {place['url'].split('/')[-1]}:{place['lineNumber'] + 1})"
            theirs[place["functionName"] or unnamed] += 1
    compare(node, profile, schema, [x["name"] for x in top_functions(pcctl, profile)], theirs)
