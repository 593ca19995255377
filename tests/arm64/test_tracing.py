"""The modes on arm64, whose system calls, registers and instructions differ."""

import json

FLAGS = ["-O2", "-pthread"]
PROFILE = "profile -d 1 -o out.json --mode"


def look(guest, command, words, cue=""):
    """Return the JSON of a pcctl command on a program that prints a line when it is ready."""
    guest.run(f"""
        exec 3< <(exec {command})
        program=$!
        trap "kill -KILL $program" EXIT
        read -ru 3
        sleep 0.1
        {cue}
        pcctl {words} --pid $program
    """)
    return json.loads(guest.run("cat out.json"))


def test_a_deadlock_is_found(guest, cross_compile):
    guest.install(cross_compile("waits", "modes/waits.c", *FLAGS))
    groups = look(guest, "waits deadlock", "stacks --json >out.json")["groups"]
    assert {group["lock"] for group in groups if group["deadlock"]} == {"orders_lock", "stock_lock"}
    assert (groups[-1]["count"], "await_work" in groups[-1]["frames"]) == (30, True)


def test_a_leak_is_named(guest, cross_compile):
    guest.install(cross_compile("heap", "modes/heap.c", *FLAGS))
    report = look(guest, "heap 1 1000", f"{PROFILE} alloc", cue="kill -USR1 $program")
    assert (report["allocated"][0]["function"], report["live"][0]["function"]) == ("churn", "leak")


def test_a_slow_call_is_explained(guest, cross_compile):
    guest.install(cross_compile("calls", "modes/calls.cpp", *FLAGS, "-static"))
    report = look(guest, "calls throw", f"{PROFILE} latency --function shop::handle")
    first = report["slow_calls"][0]
    assert (first["function"], first["state"]) == ("shop::flush_log()", "sleep")
