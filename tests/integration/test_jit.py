"""Generated code that describes itself in a perf map or a jitdump."""

import os
import re
import time

import pytest
from rig import frames
from rig.frames import share
from rig.runtimes import NOT_ROOT

TURN_S = 0.3


def start(engine, *words, name="jit", flags=NOT_ROOT):
    container = engine.start(name, "jit", *words, flags=flags)
    container.await_ready()
    return container


def in_made_code(profile, schema):
    """Return the samples whose leaf is generated code. Each thread's name is the right one."""
    samples = frames.samples_of(profile, schema)
    return [x for x in samples if x.frames and x.frames[-1].module in ("[jit]", "[anon]")]


def is_rightly_named(sample, start_s):
    """pcd reads a thread's first name from /proc a moment late, when its turn may have passed."""
    name = sample.frames[-1].name
    if name in ("", sample.thread):
        return True
    turns = [re.fullmatch(r"made (\d+)\(\)", x) for x in (name, sample.thread)]
    return (
        sample.unix_s - start_s < TURN_S and all(turns) and int(turns[0][1]) + 1 == int(turns[1][1])
    )


def check_names(samples, least=0.85):
    start_s = min(x.unix_s for x in samples)
    assert not [x for x in samples if not is_rightly_named(x, start_s)]
    assert len({x.frames[-1].name for x in samples} - {""}) >= 4
    assert share(samples, lambda x: x.frames[-1].name) >= least
    assert share(samples, lambda x: x.is_whole and re.search(r";main;.*run;[^;]+$", x.chain)) > 0.98


@pytest.mark.parametrize("act", ["reuse", "rewrite", "replace", "replace-late"])
def test_a_map_that_reuses_an_address_gives_each_sample_the_name_of_its_time(
    engine, pcctl, schema, capture, act
):
    start(engine, "map", act)
    check_names(in_made_code(pcctl.profile("-c", "jit", duration=2), schema), least=0.7)


@pytest.mark.parametrize("words", ["reuse", "move", "reuse memfd"])
def test_a_jitdump_gives_each_sample_the_name_and_line_of_its_time(engine, pcctl, schema, words):
    start(engine, "dump", *words.split())
    samples = in_made_code(pcctl.profile("-c", "jit", duration=2), schema)
    check_names(samples, least=0.98)
    leaves = [x.frames[-1] for x in samples if x.frames[-1].line]
    assert len(leaves) > len(samples) / 2
    assert all((x.name, x.file) == (f"made {x.line}()", "made.src") for x in leaves)


def test_two_containers_with_one_pid_keep_their_own_maps(engine, pcctl, schema):
    start(engine, "map", "reuse", name="early", flags=["--tmpfs", "/tmp"])
    time.sleep(1)
    start(engine, "map", "reuse", name="late")
    check_names(in_made_code(pcctl.profile("-c", "early", "-c", "late", duration=2), schema), 0.7)


def test_a_jitdump_that_begins_during_the_recording_is_read(engine, pcctl, schema):
    start(engine, "map", "silent")
    recording = pcctl.start("-c", "jit", duration=3)
    engine.docker("exec", "-d", "jit", "jit", "dump", "reuse")
    samples = in_made_code(recording.finish(), schema)
    check_names([x for x in samples if x.pid != 1], least=0.98)


def test_nonsense_in_a_map_is_counted_and_its_names_stay_text(engine, pcctl):
    start(engine, "map", "garbage")
    profile = pcctl.profile("-c", "jit")
    assert profile.share(";run;a:b  \\[2J<script>\ufffd$") > 0.9
    assert "\x1b" not in profile.screen + profile.folded
    assert "has 6 entries that make no sense" in profile.warnings["runtime_frames"]["message"]


def test_of_a_huge_map_the_end_is_read(engine, pcctl, schema):
    start(engine, "map", "huge")
    profile = pcctl.profile("-c", "jit", duration=2)
    check_names(in_made_code(profile, schema), least=0.5)
    assert "only its end was read" in profile.warnings["runtime_frames"]["message"]


def test_code_with_no_map_keeps_its_stack_and_says_how_to_get_names(engine, pcctl, capture):
    start(engine, "map", "silent")
    profile = pcctl.profile("-c", "jit")
    assert profile.share(r";main;run;\[anon\]") > 0.9
    assert "/tmp/perf-PID.map" in profile.warnings["code_in_no_file"]["hint"]


@pytest.mark.parametrize(
    ("trick", "complaint"),
    [
        ("none", None),
        ("another user's", "belongs to another user"),
        ("older than the process", None),
        ("link to the host", None),
        ("FIFO", "another file has taken its place"),
    ],
)
def test_a_map_that_is_not_the_process_s_own_names_nothing(
    engine, pcctl, scratch, trick, complaint
):
    tmp, host = scratch(), scratch()
    start(engine, "map", "silent", flags=["--user", "1000", "-v", f"{tmp}:/tmp"])
    address = engine.docker("logs", "jit").split()[1]
    path = tmp / "perf-1.map"
    written = host / "map" if trick == "link to the host" else path
    if trick == "FIFO":
        os.mkfifo(path)
    else:
        written.write_text(f"{address} 40 planted\n")
        os.chown(written, 1001 if trick == "another user's" else 1000, 0)
    if trick == "link to the host":
        path.symlink_to(written)
    if trick == "older than the process":
        os.utime(path, (time.time() - 3600,) * 2)
    profile = pcctl.profile("-c", "jit")
    assert profile.share(";run;planted$" if trick == "none" else r";run;\[anon\]") > 0.9
    message = profile.warnings.get("runtime_frames", {}).get("message")
    assert complaint in message if complaint else message is None
