"""What is asked of every runtime, in the default tier and in that of runtimes."""

import json
import re
import time
from collections import Counter
from itertools import groupby

from rig import frames, processes
from rig.frames import line_of, share
from rig.runtimes import SOURCES

MEETING_S = 0.2
SPLITS = {
    "python": ("split.py", ["split.py"], "<module>;", ""),
    "java": ("Split.java", ["Split"], "", "Split."),
    "javascript": ("split.js", ["split.js"], r".*;\(anonymous split.js:1\);", ""),
}


def record_from_the_start(pcctl, schema, at_least):
    """Return a profile of the container `app` with so many samples, and those."""
    recording = pcctl.start("-c", "app", "-F", 1999)
    recording.await_function("", at_least)
    profile = recording.interrupt()
    return profile, frames.samples_of(profile, schema)


def record(pcctl, schema, at_least=2000):
    """The same, less the moment in which pcd has yet to meet the runtime. check_split counts it."""
    profile, samples = record_from_the_start(pcctl, schema, at_least)
    return profile, once_met(samples)


def once_met(samples):
    start_s = min(x.unix_s for x in samples)
    met_s = min((x.unix_s for x in samples if x.own), default=start_s)
    return [x for x in samples if x.unix_s >= min(met_s, start_s + MEETING_S)]


def assert_chain(samples, pattern, least=0.98, own=True):
    chains = Counter(x.own_chain if own else x.chain for x in samples)
    others = [
        f"{n} {chain}" for chain, n in chains.most_common() if not re.fullmatch(pattern, chain)
    ]
    found = share(
        samples, lambda x: x.is_whole and re.fullmatch(pattern, x.own_chain if own else x.chain)
    )
    assert found >= least, "\n".join([f"{found:.2%}", *others[:8]])


def check_split(runtime, pcctl, schema):
    """Hold a recording of the running split against its known shares, chain and lines."""
    source, _, start, prefix = SPLITS[runtime.language]
    profile, samples = record_from_the_start(pcctl, schema, 5200)
    assert_chain(samples, start + ";".join(prefix + x for x in ("main", "serve")) + r"(;[^?]+)?")
    assert share(samples, lambda x: not x.frames[0].language) > 0.98
    hot, cold = (
        profile.share(f"{prefix}serve;{prefix}handle;{prefix}{x}") for x in ("hot", "cold")
    )
    print(f"{runtime}: {hot:.1%} hot, {cold:.1%} cold, of {profile.total}; {profile.quality}")
    assert abs(hot - 0.75) < 0.03
    assert abs(cold - 0.25) < 0.03

    for name in ("hot", "cold"):
        calls = [
            (caller, callee)
            for sample in samples
            for caller, callee in zip(sample.own, sample.own[1:], strict=False)
            if callee.name == prefix + name
        ]
        assert all(frame.file.endswith(source) for call in calls for frame in call)
        call_line, loop_line = (
            line_of(SOURCES / source, x) for x in (f"calls {name}", f"{name} line")
        )
        assert share(calls, lambda call, line=call_line: call[0].line == line) > 0.98
        assert share(calls, lambda call, line=loop_line: call[1].line in (line - 1, line)) > 0.95
    return profile


def check_churn(samples, line_for, least_named):
    """Each made function is called by `even` or by `odd`, as its number is."""
    made = []
    for sample in samples:
        for caller, callee in zip(sample.own, sample.own[1:], strict=False):
            if re.search(r"\b(even|odd)$", caller.name):
                made.append((caller.name.endswith("odd"), callee))
    named = [
        (is_odd, frame, int(x[1]))
        for is_odd, frame in made
        if (x := re.search(r"ade_?(\d{4,})", frame.name))
    ]
    n_unnamed = sum(not frame.name for _, frame in made)
    print(f"{len(named)} named, {n_unnamed} unnamed, of {len({x[2] for x in named})} functions")
    assert len({number for *_, number in named}) >= 10
    assert len(named) >= least_named * (len(named) + n_unnamed)
    wrong = [x for x in named if x[2] % 2 != x[0] or str(x[2]) not in x[1].file]
    assert not wrong, Counter(wrong)
    assert share(named, lambda x: x[1].line == line_for(x[2])) > 0.95
    # A wrong name of the right parity would be out of turn.
    numbers = [number for *_, number in named]
    assert numbers == sorted(numbers), [(x, len(list(run))) for x, run in groupby(numbers)]


def top_functions(pcctl, profile, count=10):
    """Return the functions of a language with the most time of their own, native calls included."""
    text = pcctl.succeed("report", profile.path, "--hide-native", "--format", "json").stdout
    return [x for x in json.loads(text)["functions"] if x["language"]][:count]


def check_churn_with_a_late_worker(pcctl, daemon, schema, line_for):
    """The worker comes to most samples after their code has been replaced, some many times over."""
    recording = pcctl.start("-c", "app", "-F", 1999)
    recording.await_function("", 2000)
    (worker,) = processes.named(daemon.pid, "pcd-worker")
    for pause_s in (0.2, 0.3, 0.5, 0.8, 2.5, 0.2, 0.4, 2.3, 2.6):
        with processes.stopped(worker):
            time.sleep(pause_s)
        time.sleep(0.5)
    check_churn(once_met(frames.samples_of(recording.interrupt(), schema)), line_for, 0.2)
