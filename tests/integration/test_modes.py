"""What every mode refuses."""

import errno

import pytest
from rig.configured import ConfiguredDaemon
from rig.programs import hiding
from rig.seccomp import REFUSE, filtering


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("--mode heap", "use cpu, wall, offcpu, locks, memory, alloc or latency"),
        ("--mode stacks", "use `pcctl stacks`"),
        ("--mode latency", "add --function NAME"),
        ("--function main", "add --mode latency"),
        ("--mode wall -e page-faults", "leave out -e and --period"),
        ("--mode locks --capture copy", "leave out --capture copy"),
    ],
)
def test_flags_that_do_not_go_together(pcctl, words, cure):
    assert pcctl.fail("profile", "-c", "api", *words.split(), status=2)[1] == cure


@pytest.mark.parametrize("words", ["profile --mode wall", "stacks"])
def test_without_bpf_it_says_so(engine, new_client, words):
    engine.start("api", "waits")
    pcctl = new_client({"DOCKER_HOST": engine.url}, prefix=hiding("/run"))
    done = pcctl.run(*words.split(), "-c", "api", preexec_fn=filtering(REFUSE | errno.EPERM, "bpf"))
    assert done.returncode == 1
    assert "needs BPF" in done.stderr
    assert "allow the system call bpf" in done.stderr


def test_waits_need_the_level_trace_and_probes_the_level_probe(engine, pcctl, scratch):
    engine.start("api", "calls").await_ready()
    folder = scratch()
    urls = {level: f"unix://{folder}/{level}" for level in ("sample", "trace")}
    sections = (f"[listen {name}]\naddress = {url}\nlevel = {name}\n" for name, url in urls.items())
    (folder / "pcd.conf").write_text("".join(sections))

    def attempt(level, *words):
        return pcctl.run(
            "--host", urls[level], "profile", "-c", "api", "-d", "0.2", "--mode", *words
        )

    with ConfiguredDaemon(folder, "--docker-host", engine.url, listeners=2):
        assert "needs level=trace" in attempt("sample", "wall").stderr
        assert "needs level=trace" in pcctl.fail("--host", urls["sample"], "stacks", "-c", "api")[1]
        assert attempt("trace", "wall").returncode == 0
        assert "needs level=probe" in attempt("trace", "alloc").stderr
        assert "needs level=probe" in attempt("trace", "latency", "--function", "main").stderr
