"""`pcctl diff` on made-up profiles, whose every figure is known."""

import gzip
import json
import struct

import pytest
from rig import ROOT, run, scripted
from rig.diffs import EXCEEDED, INCONCLUSIVE, PASSED, Diff, sides, write_folded
from rig.scripted import CLOCK, HOSTILE, SERVER, Run, Thread

BASE = {"parse": 5000, "render": 3000, "store": 2000}
SLOWER = {**BASE, "parse": 7000}
GATE = "--fail-above=5"


@pytest.fixture
def client(new_client):
    return new_client({})


@pytest.fixture
def folded(client):
    def write(name, costs, under="app;main"):
        stacks = {f"{under};{leaf}": round(cost) for leaf, cost in costs.items()}
        return write_folded(client.folder / name, stacks).name

    return write


@pytest.fixture
def recorded(client, schema):
    """Write a timed recording of one thread that never rests."""

    def write(name, costs, thread=SERVER, **options):
        script = [Run(thread, ["main", leaf], count) for leaf, count in costs.items()]
        return scripted.write(schema, client.folder / name, script, **options).name

    return write


def test_costs_shares_and_the_verdict_are_given(client, folded):
    files = folded("base", BASE), folded("new", {**SLOWER, "store": 1000})
    diff = Diff(client, *files)
    assert (diff.status, diff.json["exceeded"], diff.json["unit"]) == (PASSED, False, "samples")
    assert (diff.json["base"]["total"], diff.json["new"]["total"]) == (10000, 11000)
    assert diff.json["change"] == pytest.approx(0.1)
    keys = ("name", "base", "new", "change", "significant")
    assert [tuple(row[key] for key in keys) for row in diff.json["functions"]] == [
        ("parse", 5000, 7000, 0.2, True),
        ("store", 2000, 1000, -0.1, True),
        ("render", 3000, 3000, 0, False),
    ]
    assert "single_run" in diff.warnings

    done = client.run("diff", *files, GATE, "-o", "d.json", "-o", "d.txt")
    assert (done.returncode, done.stderr) == (EXCEEDED, "")
    words = [line.split() for line in done.stdout.splitlines()]
    assert ["+20.0%", "FAILS", "5,000", "50.0%", "7,000", "63.6%", "parse"] in words
    assert "Fails the gate of 5%: the total grew by 10.0%; parse grew by 20.0%" in done.stdout
    assert (client.folder / "d.txt").read_text() == done.stdout
    assert json.loads((client.folder / "d.json").read_text())["exceeded"]


@pytest.mark.parametrize(
    ("new", "status"),
    [
        (BASE, PASSED),
        ({**BASE, "parse": 5450}, PASSED),
        ({**BASE, "parse": 5550}, EXCEEDED),
        ({**BASE, "parse": 2000}, PASSED),
        ({**BASE, "parse": 4000, "store": 3000}, EXCEEDED),
        ({**BASE, "fresh": 600}, EXCEEDED),
        ({name: 1.08 * cost for name, cost in BASE.items()}, EXCEEDED),
    ],
    ids=["same", "below", "above", "faster", "hidden by a gain", "new function", "all a little"],
)
def test_the_gate_is_a_share_of_the_bases_total(client, folded, new, status):
    assert Diff(client, folded("base", BASE), folded("new", new), GATE).status == status


def test_growth_within_sampling_noise_passes_with_a_warning(client, folded):
    diff = Diff(client, folded("base", {"parse": 100}), folded("new", {"parse": 120}), GATE)
    assert (diff.status, diff.json["significant"]) == (PASSED, False)
    assert "noisy" in diff.warnings


def test_repeated_runs_tell_a_busy_machine_from_a_slower_function(client, folded):
    def runs(name, costs, paces):
        return [folded(f"{name}{p}", {f: p * cost for f, cost in costs.items()}) for p in paces]

    base = runs("base", BASE, [0.7, 1.2, 0.9, 1.1, 0.8])
    same, slower = (runs(*side, [1.3, 0.75, 1, 1.15, 0.9]) for side in (("a", BASE), ("b", SLOWER)))
    assert Diff(client, base[0], same[0], GATE).status == EXCEEDED
    diff = Diff(client, *sides(base, same), GATE)
    assert diff.status == PASSED
    assert "single_run" not in diff.warnings
    diff = Diff(client, *sides(base, slower), GATE)
    assert (diff.status, diff.culprits, diff.json["significant"]) == (EXCEEDED, ["parse"], False)
    assert diff.functions["parse"]["net_change"] == pytest.approx(0.2, abs=0.01)


def test_functions_are_matched_across_a_rebuild(client, folded):
    base = {"parse.isra.0": 5000, "app::f::h0123456789abcdef": 3000, "libz.so.1.2+0x10": 2000}
    new = {"parse.constprop.3": 5000, "app::f::hfedcba9876543210": 3000, "libz.so.1.3+0x8": 2000}
    diff = Diff(client, folded("base", base), folded("new", new, under="app2;main"), GATE)
    assert diff.status == PASSED
    changes = {name: row["change"] for name, row in diff.functions.items()}
    assert changes == {"parse": 0, "app::f": 0, "[unnamed in libz.so]": 0}


@pytest.mark.parametrize(
    ("new", "gainer"),
    [({"parse": 5000, "render": 5000}, "parse"), ({"parse;lex": 5000, "draw": 5000}, "draw")],
    ids=["inlined", "renamed"],
)
def test_cost_that_only_moved_passes(client, folded, new, gainer):
    base = folded("base", {"parse;lex": 5000, "render": 5000})
    diff = Diff(client, base, folded("new", new), GATE)
    assert diff.status == PASSED
    assert (diff.functions[gainer]["change"], diff.functions[gainer]["moved"]) == (0.5, True)


def test_a_saturated_target_is_inconclusive_without_its_work(client, recorded):
    files = recorded("base.pcprof", BASE), recorded("new.pcprof", BASE)
    diff = Diff(client, *files, GATE)
    assert (diff.status, diff.json["exceeded"]) == (INCONCLUSIVE, False)
    assert "--work" in diff.complaint
    assert Diff(client, *files).status == PASSED
    assert Diff(client, *files, GATE, "--work=800,800").status == PASSED
    diff = Diff(client, *files, GATE, "--work=800,400")
    assert (diff.status, diff.json["change"]) == (EXCEEDED, pytest.approx(1))


def test_timed_recordings_with_room_to_spare_are_compared_by_the_second(client, schema):
    """A sample comes each millisecond, and stands for the period's CPU time."""

    def write(name, count, period):
        script = [Run(SERVER, ["main", "parse"], count, period=period)]
        series = {**CLOCK, "period": period, "frequency_hz": 10**9 // period}
        return scripted.write(schema, client.folder / name, script, series=[series])

    base = write("base", 4000, 200_000)
    diff = Diff(client, base, write("longer", 8000, 200_000), GATE)
    assert (diff.status, diff.json["change"]) == (PASSED, pytest.approx(0))
    assert "load_assumed" in diff.warnings
    diff = Diff(client, base, write("costlier", 4000, 250_000), GATE)
    assert (diff.status, diff.json["change"]) == (EXCEEDED, pytest.approx(0.25))


@pytest.fixture
def exported(client, schema):
    """Write NAME.pcprof and NAME.pb.gz, and NAME.pprof as another tool would."""

    def write(name, ms, load=1, **options):
        period = round(load * scripted.PERIOD_NS)
        script = [Run(SERVER, ["main", "parse"], ms, period=period)]
        path = client.folder / f"{name}.pcprof"
        scripted.write(schema, path, script, series=[{**CLOCK, "period": period}], **options)
        client.succeed("report", path, "-o", f"{name}.pb.gz")
        ours = gzip.decompress((client.folder / f"{name}.pb.gz").read_bytes())
        path.with_suffix(".pprof").write_bytes(ours.replace(b"Covers a", b"Whatever"))

    return write


def test_our_pprof_says_whether_it_was_timed(client, exported):
    exported("busy", 1500)
    for other in ("busy.pb.gz", "busy.pcprof"):
        diff = Diff(client, "busy.pb.gz", other, GATE)
        assert (diff.status, next(iter(diff.warnings))) == (INCONCLUSIVE, "saturated")
    exported("short", 1100, load=0.2)
    exported("long", 3300, load=0.2)
    diff = Diff(client, "short.pb.gz", "long.pb.gz", GATE)
    assert (diff.status, diff.json["change"]) == (PASSED, pytest.approx(0))
    exported("job", 2000, has_ended=True)
    exported("slower", 3000, has_ended=True)
    diff = Diff(client, "job.pb.gz", "slower.pb.gz", GATE)
    assert (diff.status, diff.json["change"]) == (EXCEEDED, pytest.approx(0.5))
    assert "extent_guessed" not in diff.warnings
    diff = Diff(client, "job.pb.gz", "busy.pcprof", GATE)
    assert (diff.status, next(iter(diff.warnings))) == (INCONCLUSIVE, "unlike_runs")


def test_a_guess_at_whether_a_pprof_was_timed_is_not_trusted(client, exported):
    exported("busy", 1500)
    diff = Diff(client, "busy.pprof", "busy.pprof", GATE)
    assert (diff.status, next(iter(diff.warnings))) == (INCONCLUSIVE, "saturated")
    assert Diff(client, "busy.pprof", "busy.pprof", GATE, "--work=1,1").status == PASSED
    exported("round", 1000, load=0.2)
    exported("odd", 3300, load=0.2)
    diff = Diff(client, "round.pprof", "odd.pprof", GATE)
    assert (diff.status, next(iter(diff.warnings))) == (INCONCLUSIVE, "unlike_runs")
    for name, basis in (("round.pprof", "second"), ("odd.pprof", "run")):
        diff = Diff(client, name, name, GATE)
        assert (diff.status, diff.json["basis"]) == (PASSED, basis)
        assert "extent_guessed" in diff.warnings


def test_saturation_is_seen_in_a_profile_of_another_event(client, recorded):
    faults = {"event": "page-faults", "period": scripted.PERIOD_NS}
    files = (recorded(name, BASE, series=[faults]) for name in ("base", "new"))
    diff = Diff(client, *files, GATE)
    assert (diff.status, diff.json["unit"]) == (INCONCLUSIVE, "page-faults")


def test_each_run_may_have_its_own_work(client, folded):
    base = [folded(f"base{n}", {"parse": 1000 * n}) for n in (4, 5)]
    new = [folded(f"new{n}", {"parse": 1000 * n}) for n in (8, 9)]
    diff = Diff(client, *sides(base, new), GATE, "--work=4,5,8,9")
    assert (diff.status, diff.json["change"]) == (PASSED, pytest.approx(0))


def test_cpu_time_is_compared_whatever_the_rate_and_format(client, schema, recorded):
    half_rate = {**CLOCK, "period": 2 * scripted.PERIOD_NS, "frequency_hz": 500}
    script = [
        Run(SERVER, ["main", f], n // 2, period=half_rate["period"]) for f, n in SLOWER.items()
    ]
    scripted.write(schema, client.folder / "new.pcprof", script, series=[half_rate])
    recorded("base.pcprof", BASE)
    for name in ("base", "new"):
        client.succeed("report", f"{name}.pcprof", "-o", f"{name}.pb.gz")
    for kinds in (("pcprof", "pcprof"), ("pb.gz", "pb.gz"), ("pb.gz", "pcprof")):
        diff = Diff(client, f"base.{kinds[0]}", f"new.{kinds[1]}", GATE, "--work=1,1")
        assert (diff.status, diff.culprits, diff.json["unit"]) == (EXCEEDED, ["parse"], "seconds")
        parse = diff.functions["parse"]
        assert (parse["base"], parse["new"]) == pytest.approx((5, 7))


def test_sums_of_periods_are_not_taken_for_samples(client, folded):
    """stackcollapse-perf.pl writes them. Five samples more than 30 prove nothing."""
    rest = {f"f{number}": 10101010 for number in range(20)}
    files = (folded(str(n), {**rest, "parse": n * 10101010}) for n in (30, 35))
    diff = Diff(client, *files, GATE)
    assert (diff.status, diff.json["base"]["samples"]) == (PASSED, 50)
    assert "noise_guessed" in diff.warnings


def test_a_few_periods_are_a_few_samples(client, folded):
    files = (folded(str(n), {"render": 5 * 10101010, "parse": n * 10101010}) for n in (3, 4))
    diff = Diff(client, *files, GATE)
    assert (diff.json["base"]["samples"], diff.json["new"]["samples"]) == (8, 9)
    assert (diff.status, next(iter(diff.warnings))) == (INCONCLUSIVE, "few_samples")


def test_a_side_may_come_from_standard_input(client, folded):
    with (client.folder / folded("new", SLOWER)).open() as new:
        assert client.run("diff", folded("base", BASE), "-", GATE, stdin=new).returncode == EXCEEDED


def test_too_little_evidence_does_not_pass(client, folded, recorded):
    diff = Diff(client, folded("base", {"parse": 3}), folded("new", {"parse": 9}), GATE)
    assert (diff.status, next(iter(diff.warnings))) == (INCONCLUSIVE, "few_samples")
    diff = Diff(client, recorded("base.pcprof", BASE), recorded("idle.pcprof", {"parse": 0}), GATE)
    assert (diff.status, next(iter(diff.warnings))) == (INCONCLUSIVE, "no_samples")


def test_a_cut_file_does_not_pass_for_a_cheap_one(client, folded, recorded):
    for base, new in (
        (recorded("base.pcprof", BASE), recorded("new.pcprof", BASE)),
        (folded("base", BASE), folded("new", BASE)),
    ):
        path = client.folder / new
        path.write_bytes(path.read_bytes()[:-8])
        for work in ([], ["--work=1,1"]):
            diff = Diff(client, base, new, GATE, *work)
            assert diff.status == INCONCLUSIVE
            assert "cut_short" in diff.warnings


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(64), "not a"),
        (b"main;parse 12\nmain;render\nmain 1\n", "line 2"),
        (b"PCDPROF\n" + struct.pack(">I", 99), "upgrade pcctl"),
        (b"PCDPROF\n" + struct.pack(">I", 1) + b"rubbish" * 9, "damaged"),
    ],
    ids=["empty", "foreign", "folded", "newer", "corrupt"],
)
def test_a_bad_file_is_named_and_nothing_is_written(client, folded, content, cause):
    (client.folder / "bad").write_bytes(content)
    message = " ".join(client.fail("diff", folded("base", BASE), "bad", GATE, "-o", "d.html"))
    assert "bad" in message
    assert cause in message
    assert not (client.folder / "d.html").exists()


def test_different_events_are_not_compared(client, recorded):
    faults = {"event": "page-faults", "period": 1}
    files = recorded("base.pcprof", BASE), recorded("new.pcprof", BASE, series=[faults])
    assert "page-faults, which cannot be compared" in client.fail("diff", *files)[0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a", "no new profile"),
        ("a b c", "c belongs to neither side"),
        ("- -", "standard input"),
        ("--base a --base a b", "given twice"),
        ("a b --work 5", "1 number, for 2 files"),
        ("a b --work 5,0", "no value for --work"),
        ("a b --fail-above nan", "no value for --fail-above"),
        ("a b -o d.pcprof", "cannot be written as"),
        ("a b.txt -o ./b.txt", "one of the profiles"),
    ],
)
def test_wrong_usage_is_explained(client, folded, words, cause):
    for name in ("a", "b", "b.txt"):
        folded(name, BASE)
    assert cause in client.fail("diff", *words.split(), status=2)[0]


def test_hostile_names_stay_text(client, recorded):
    files = recorded("base\x1b[2J", BASE), recorded("new", {**BASE, HOSTILE: 2000})
    diff = Diff(client, *files, GATE, "--work=1,1", "-o", "d.txt", "-o", "d.html")
    assert diff.culprits == [HOSTILE]
    for text in (diff.complaint, (client.folder / "d.txt").read_text()):
        assert "alert(1)" in text
        assert not set(text) & set("\x1b\x9b\u202e\r")
    assert "<script>alert" not in (client.folder / "d.html").read_text()


def tint(frame):
    red, _, blue = bytes.fromhex(frame["colour"][1:])
    return "red" if red > blue + 30 else "blue" if blue > red + 30 else "grey"


@pytest.mark.once
@pytest.mark.parametrize("kind", ["recorded", "folded"])
def test_the_flame_graph_colours_what_changed_though_the_program_was_renamed(
    client, recorded, folded, kind
):
    odd = "<img src=x onerror=alert(1)>"
    new = {**SLOWER, "store": 1000, odd: 4000}
    if kind == "recorded":
        renamed = Thread("api", "server2", 100, 1, "server2", 100)
        files = recorded("base", BASE), recorded("new", new, thread=renamed)
    else:
        files = folded("base", BASE), folded("new", new, under="app2;main")
    assert client.run("diff", *files, GATE, "--work=1,1", "-o", "d.html").returncode == EXCEEDED
    url = (client.folder / "d.html").as_uri()
    page = json.loads(run("node", ROOT / "tests/integration/browser/diff.mjs", url))
    assert (page["problems"], page["requests"]) == ([], [])
    assert f"Fails the gate of 5%: the total grew by 50.0%; {odd} grew" in page["summary"]
    frames = {frame["label"]: frame for frame in page["frames"]}
    tints = [tint(frames[name]) for name in ("parse", "render", "store", odd)]
    assert tints == ["red", "grey", "blue", "red"]
    assert frames["parse"]["share"] == pytest.approx(7 / 15, abs=0.01)
