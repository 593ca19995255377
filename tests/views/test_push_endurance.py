"""`pcctl push` over long runs and long faults."""

import itertools
import time

from rig import processes, scripted, wait_for
from rig import push as rig_push
from rig.programs import hiding
from rig.push import HANG, START_S, Push, ScriptedDaemon

bench, store = rig_push.bench, rig_push.store


def resident_kib(push):
    return int(processes.status(push.process.pid)["VmRSS"].split()[0])


def test_memory_is_flat_while_containers_come_and_go(bench, store):
    store.open()
    push = bench.start("--spool", bench.spool)
    sizes = []
    for number in range(1, 2001):
        thread = scripted.Thread(f"job-{number}", f"p{number}", number, 1, "t", number)
        bench.pcd.segments(5, [scripted.Run(thread, ["main", f"f{number}"], 200)])
        if number % 100 == 0:
            wait_for(lambda number=number: len(store.taken) == 5 * number - 1, "the store", 120)
            sizes.append((resident_kib(push), len(processes.open_files(push.process.pid))))
    bench.pcd.end()
    push.finish()
    assert sizes[-1][0] - sizes[1][0] < 512, sizes
    assert sizes[-1][1] <= sizes[1][1] + 8, sizes


def test_the_spool_in_memory_is_bounded(bench, store):
    store.open((503, {"Retry-After": 600}, b""))
    push = bench.start("--spool-size", "1M")
    bench.pcd.segments(5000)
    push.await_words("the spool in memory is full")
    before = resident_kib(push)
    bench.pcd.segments(20000)
    assert resident_kib(push) - before < 1024
    bench.pcd.end()
    assert "dropped from a full spool" in push.finish(1)


def test_pauses_grow_while_the_store_fails(bench, store):
    store.open(*[503] * 5)
    push = bench.start()
    bench.pcd.segments(3)
    wait_for(lambda: len(store.taken) == 2, "the store to recover", 60)
    pauses = [b.time - a.time for a, b in itertools.pairwise(store.requests[:6])]
    assert all(pause >= 0.25 * 2**number for number, pause in enumerate(pauses)), pauses
    bench.pcd.end()
    assert push.finish().count("answered 503") == 1
    assert sorted(store.seconds()) == [0, 1, 2]


def test_a_distant_store_is_sent_several_at_once(bench, store):
    store.open().answer = lambda _: time.sleep(0.3) or 200
    bench.run(count=80)
    assert sorted(store.seconds()) == list(range(80))
    assert store.requests[-1].time - store.requests[0].time < 80 * 0.3 / 2


def test_a_profile_that_always_breaks_the_store_is_given_up(bench, store):
    store.open().answer = lambda request: 500 if request.query["from"] == str(START_S) else 200
    push = bench.start()
    bench.pcd.segments(1)
    while "was rejected" not in push.log.read_text():
        assert bench.pcd.n_segments < 100
        bench.pcd.segments(1)
        time.sleep(0.5)
    bench.pcd.end()
    assert "1 rejected" in push.finish(4)
    assert sorted(store.seconds()) == list(range(1, bench.pcd.n_segments))


def test_a_store_that_never_answers_is_told_of_and_cannot_delay_the_end_for_ever(bench, store):
    store.open(HANG)
    push = bench.start("--spool", bench.spool)
    bench.pcd.segments(2)
    bench.pcd.end()
    said = push.finish(4)
    assert "warning: the store is slow" in said
    assert "2 left in the spool" in said


def test_a_host_that_is_down_costs_only_its_own_part_and_joins_later(bench, store, schema, scratch):
    store.open()
    folder = scratch()
    push = bench.start("--host", f"unix://{folder}/scripted.sock")
    bench.pcd.segments(2)
    push.await_words(f"not recording on unix://{folder}")
    wait_for(lambda: store.taken, "the first host's profile")
    late = ScriptedDaemon(schema, folder)
    late.accept()
    late.segments(1, step_s=9)
    late.end()
    bench.pcd.end()
    push.finish()
    late.close()
    assert sorted(store.seconds()) == [0, 1, 9]


def test_it_outwaits_a_silent_minute_and_a_named_containers_replacement(engine, pcctl, store):
    engine.start("api", "split")
    push = Push(pcctl, "-c", "api", "--url", store.open().url, "--interval", "1s")
    wait_for(lambda: store.taken, "a profile")
    engine.clear()
    time.sleep(65)
    n_before = len(store.taken)
    engine.start("api", "split")
    wait_for(lambda: len(store.taken) > n_before, "the new container's profile")
    push.process.terminate()
    assert "not recording" not in push.finish()


def test_a_private_pcd_serves_when_none_is_running(engine, new_client, store):
    engine.start("api", "split")
    pcctl = new_client({"DOCKER_HOST": engine.url}, prefix=hiding("/run"))
    pcctl.succeed("push", "-c", "api", "-d", 2, "-F", 99, "--url", store.open().url)
    assert any("three_quarters" in stack for stack in store.taken[0].profile.stacks)
