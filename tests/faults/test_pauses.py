"""pcd is held up at a moment that matters, as it may be on a busy host."""

import time

import pytest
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
