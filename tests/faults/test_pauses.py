"""pcd is held up at a moment that matters, as it may be on a busy host."""

import os
import signal
import threading
import time

import pytest
from rig import processes, wait_for
from rig.modes import time_by_thread


def test_waits_that_end_while_the_scheduler_is_unhooked_keep_their_time(engine, interposed):
    held = []

    def hold_unhooking(call):
        if "bpf_link" in call.file(0):
            held.append(call)
            time.sleep(0.11)  # longer than any of the program's waits

    _, _, pcctl = interposed({"close": hold_unhooking})
    engine.start("api", "waits", "shares").await_ready()
    for _ in range(3):
        profile = pcctl.profile("-c", "api", "--mode", "wall", duration=1)
        # The longest is that of the thread which never wakes.
        times = time_by_thread(pcctl, profile)
        assert times == pytest.approx([max(times)] * 3, rel=0.01)
    assert held


@pytest.mark.parametrize("words", ["stacks", "profile --mode wall -d 250ms --format folded"])
def test_a_first_look_that_comes_after_the_end_costs_no_thread_its_stack(engine, interposed, words):
    held = []

    def hold_first_look(call):
        is_worker = processes.status(call.tid).get("Name") == "pcd-worker"
        if not held and is_worker and "bpf_iter" in call.file(0):
            held.append(call)
            os.kill(call.tid, signal.SIGSTOP)  # to sleep here would hold up the broker too
            wait_for(lambda: processes.status(call.tid)["State"][0] == "T", "the worker to stop")
            threading.Timer(0.6, os.kill, (call.tid, signal.SIGCONT)).start()

    _, _, pcctl = interposed({"read": hold_first_look})
    engine.start("api", "waits", "shares").await_ready()
    assert "await_work" in pcctl.succeed(*words.split(), "-c", "api").stdout
    assert held
