"""The benchmark's statistics, and its reading of what perf and the kernel print."""

import json
import math

import pytest
from bench.harness import figures, memory, samples
from bench.harness.figures import MET, MISSED, UNDECIDED, summarize
from bench.harness.sheet import Sheet, plain

pytestmark = pytest.mark.once

PERF_SCRIPT = """\
redis-server  4242  100.000100:    1001001 cpu-clock:
\tffffffff81a00010 do_syscall_64+0x10 ([kernel.kallsyms])
\t           f8350 write+0x10 (/lib/libc.so.6)
\t           51b20 _start+0x20 (/usr/bin/redis)

odd 1.5: name  4243  100.001100:    1001001 cpu-clock:
\t            1130 std::map<int, long>::at(int const&) const+0x4 (inlined)
\t          1098eb __GI___clone3+0x2b (inlined)
\tffffffffffffffff [unknown] ([unknown])

load  4244  100.002100:    1001001 cpu-clock:
\t            1200 _start+0x1 (/usr/bin/load)
\t            1300 restart_clone+0x1 (/usr/bin/load (deleted))

load  4244  100.003100:    1001001 cpu-clock:
\tffffffff81a00010 do_exit+0x10 ([kernel.kallsyms])

load  4245  100.004100:    1001001 cpu-clock:
\t           1ab27 [unknown] (/lib64/ld-linux-x86-64.so.2)

load  4245  100.005100:    1001001 cpu-clock:
\t            9000 [unknown] (/lib64/ld-linux-x86-64.so.2)

"""


@pytest.mark.parametrize(
    ("n", "low", "high"),
    [(1, 1, 1), (3, 1, 3), (6, 1, 6), (8, 1, 8), (9, 2, 8), (30, 10, 21), (100, 40, 61)],
)
def test_the_interval_of_a_median_has_the_ranks_of_the_sign_test(n, low, high):
    figure = summarize(range(n, 0, -1))
    assert (figure.value, figure.low, figure.high) == ((n + 1) / 2, low, high)


def test_ratios_pair_the_rounds_so_that_drift_cancels():
    figure = figures.ratios([1, 10, 100], [4, 40, 400])
    assert (figure.low, figure.high) == (0.25, 0.25)
    assert figures.ratios([-1, -1], [-2, 0]).low == math.inf


def test_a_share_has_wilsons_interval():
    half, whole = figures.proportion(50, 100), figures.proportion(1000, 1000)
    assert (half.low, half.high) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert (whole.low, whole.high) == pytest.approx((0.9962, 1), abs=1e-4)


def test_a_verdict_needs_the_whole_interval_on_one_side():
    figure, limits = summarize([2, 3, 4]), (1, 2, 3, 4, 5)
    assert [figures.at_most(figure, x) for x in limits] == [MISSED, UNDECIDED, UNDECIDED, MET, MET]
    assert [figures.under(figure, x) for x in limits] == [MISSED, MISSED, UNDECIDED, UNDECIDED, MET]
    assert [figures.at_least(figure, x) for x in limits] == [MET, MET, UNDECIDED, UNDECIDED, MISSED]
    assert figures.at_most(summarize([1]), 5) == UNDECIDED
    assert figures.at_most(figures.exactly(0), 0) == MET


def test_results_are_printed_in_their_units_and_saved_as_strict_json(capsys):
    sheet = Sheet()
    row = [summarize([0.0123, 0.009996, 1.5]), summarize([0.9996]), None]
    sheet.table("Costs", {"Wait": "ms", "Whole": "%", "Size": ""}, {"bpf": row})
    sheet.check("ratio", "bpf", figures.ratios([1, 1], [0, 0]), figures.at_most, 0.1)
    sheet.check("memory", "bpf", None, figures.under, 40 << 20, "MiB")
    assert "| bpf | 12.3 ms (10.0 to 1,500) | 99.96% | - |" in capsys.readouterr().out
    saved = json.loads(json.dumps(plain(sheet), allow_nan=False))
    assert saved["tables"]["Costs"]["bpf"]["Wait"]["value"] == 0.0123
    verdicts = [(check["target"], check["verdict"]) for check in saved["checks"]]
    assert verdicts == [("at most 0.1", MISSED), ("under 40 MiB", "not measured")]


def test_a_stack_of_perfs_is_complete_only_if_it_ends_at_a_root():
    found = samples.of_perf_script(PERF_SCRIPT, loader_entry=0x1AB20)
    assert (found.count, found.walked, found.complete) == (6, 5, 3)
    assert found.between(100.001, 100.004) == 3
    assert samples.of_perf_script("").count == 0


def test_rings_are_counted_by_their_size():
    maps = (
        "7f0000000000-7f0000081000 rw-s 00000000 00:0f 1054 anon_inode:[perf_event]\n"
        "7f0000081000-7f0000090000 r-xp 00000000 fe:00 77 /usr/lib/libc.so.6\n"
        "7f0000090000-7f0000092000 rw-s 00000000 00:0f 1054 anon_inode:[perf_event]\n"
    )
    assert memory.perf_rings(maps) == 0x83000
    assert memory.bpf_bytes({"type": "ringbuf", "max_entries": 4096, "bytes_memlock": 0}) == 4096
    assert memory.bpf_bytes({"type": "hash", "max_entries": 4096, "bytes_memlock": 900}) == 900
