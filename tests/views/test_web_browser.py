"""The controls of `pcctl web`, in a real browser."""

import json
import os
import time
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

import pytest
from rig import ROOT, run, wait_for
from rig.programs import Profile
from rig.recorder import Recorder, await_recalled
from rig.web import Web, listing_host

HOSTILE = "<img src=x onerror=alert(1)>"


def drive(scene, server, *files):
    script = ROOT / "tests/integration/browser/web.mjs"
    return json.loads(run("node", script, scene, server.url, *files))


def costs(functions):
    return Counter((each["name"], each["self"], each["total"]) for each in functions)


def test_a_live_recording_shows_what_its_file_holds(engine, daemon, pcctl, schema, scratch):
    engine.start("api", "split", flags=["--cpus", "0.5"])
    folder = scratch()
    odd = {"name": HOSTILE, "image": "</td><script>alert(2)</script>", "state": HOSTILE}
    with listing_host(folder / "odd", schema, [odd]) as odd_host:
        hosts = [daemon.url, odd_host, f"unix://{folder}/absent"]
        server = Web(pcctl, "--no-open", *(f"--host={host}" for host in hosts))
        seen = drive("record", server)
        server.interrupt()
    assert (seen["problems"], seen["requests"], seen["images"]) == ([], [], 0)
    for text in (HOSTILE, odd["image"], "workloads:1", f"cannot connect to pcd at {folder}/absent"):
        assert text in seen["containers"]
    assert server.token not in seen["address"]

    (path,) = pcctl.folder.glob("api-*.pcprof")
    profile = Profile(pcctl, path)
    assert seen["liveTotals"] == sorted(seen["liveTotals"])
    assert seen["liveTotals"][0] < seen["liveTotals"][-1] <= seen["total"]
    assert "from the browser" in seen["liveText"]
    assert "cut short" not in seen["liveText"]
    assert seen["total"] == seen["totalAfterReload"] == profile.json["total"]
    assert costs(seen["functions"]) == costs(profile.json["functions"])
    assert profile.share("three_quarters") == pytest.approx(0.75, abs=0.15)
    assert seen["download"] == {"name": f"{path.stem}.folded", "text": profile.folded}
    assert "the recording kept none" in pcctl.succeed("annotate", path, "three_quarters").stdout


def test_the_mode_is_recorded_as_chosen_and_only_latency_takes_a_function(engine, pcctl):
    engine.start("api", "calls").await_ready()
    server = Web(pcctl, "--no-open")
    seen = json.loads(run("node", ROOT / "tests/views/web_modes.mjs", server.url, "shop::handle"))
    timed, waits = (Profile(pcctl, pcctl.folder / one["name"]) for one in server.entries().values())
    server.interrupt()
    assert (seen["problems"], seen["requests"]) == ([], [])
    assert seen["takingFunction"] == ["latency"]
    assert timed.json["mode"] == "latency"
    assert timed.json["calls"]["count"] > 0
    assert "How long the calls took" in seen["summaries"]["latency"]
    assert waits.json["mode"] == "wall"
    assert "How long the calls took" not in seen["summaries"]["wall"]


def test_files_are_opened_dropped_and_compared(new_client, scratch):
    pcctl = new_client({"PCD_HOST": f"unix://{scratch()}/absent"})
    base, new = pcctl.folder / "base.folded", pcctl.folder / "new.folded"
    base.write_text("main;parse 5000\nmain;render 5000\n")
    new.write_text("main;parse 9000\nmain;render 5000\n")
    server = Web(pcctl, "--no-open", base.name)
    seen = drive("files", server, new, base)
    server.interrupt()
    assert (seen["problemsBefore"], seen["requests"]) == ([], [])
    assert seen["totals"] == [10000, 14000, 10000, 14000]
    assert seen["profiles"] == [base.name, new.name, HOSTILE]
    assert "40" in seen["comparison"]
    assert "parse" in seen["comparison"]
    assert seen["download"] == "comparison.html"
    assert "cannot read notes.bin" in seen["refusal"]


def test_one_recording_spans_hosts_and_outlives_one_that_fails(
    engine, daemon, own_daemon, pcctl, scratch
):
    engine.start("api", "split", flags=["--cpus", "0.5"])
    hosts = [daemon.url, own_daemon()[0].url, f"unix://{scratch()}/absent"]
    server = Web(pcctl, "--no-open", *(f"--host={host}" for host in hosts))
    orders = [server.order("api", hosts=chosen, duration="1s") for chosen in ([0, 1], [0, 2])]
    both, one = (server.await_state(order.json["id"], "ready") for order in orders)
    misspelt = server.await_state(server.order("apj").json["id"], "failed")
    server.interrupt()
    assert both["error"] is None
    assert hosts[2] in one["error"]["message"]
    assert 'did you mean "api"' in misspelt["error"]["hint"]
    assert {path.name for path in pcctl.folder.iterdir()} == {both["name"], one["name"]}
    for entry in (both, one):
        assert "three_quarters" in Profile(pcctl, pcctl.folder / entry["name"]).names
    assert "Instructions:" in pcctl.succeed("annotate", both["name"], "three_quarters").stdout


def test_a_recording_is_finished_even_if_the_server_is_killed(engine, pcctl):
    engine.start("api", "split", flags=["--cpus", "0.5"])
    server = Web(pcctl, "--no-open")
    entry = server.await_state(server.order("api", duration="0").json["id"], "recording")
    path = pcctl.folder / entry["name"]
    wait_for(lambda: Profile(pcctl, path).total > 100, "samples")
    server.process.kill()
    server.process.communicate()
    wait_for(lambda: "cut_short" not in Profile(pcctl, path).warnings, "the file's end")
    assert "three_quarters" in Profile(pcctl, path).names


def test_a_spike_in_the_history_is_opened_and_compared_with_what_came_before(
    engine, scratch, new_client
):
    with Recorder(scratch(), engine, "frequency = 199\n") as daemon:
        pcctl = new_client({"PCD_HOST": daemon.url})
        engine.start("db", "split-c", flags=["--cpus", "0.05"])
        engine.start("web", "split-a", flags=["--cpus", "0.1"])
        await_recalled(pcctl, "web", "hot_a", 100)
        engine.docker("rm", "-f", "web")
        time.sleep(3)
        start = time.time()
        engine.start("web", "split-b", flags=["--cpus", "0.8"])
        await_recalled(pcctl, "web", "hot_b", 600)
        engine.docker("rm", "-f", "web")
        server = Web(pcctl, "--no-open")
        seen = drive("history", server, start, time.time(), os.environ.get("PCD_SCREENSHOT", ""))
        sides = dict(parse_qsl(urlsplit(seen["address"]).query))
        entries = server.entries()
        server.interrupt()
    assert (seen["problems"], seen["requests"]) == ([], [])
    assert seen["history"].index("web") < seen["history"].index("db")
    assert seen["bars"].count("M") > 50
    assert [x["name"] for x in seen["functions"] if x["name"].startswith("hot_")] == ["hot_b"]
    assert 'has nothing of a container "web"' in seen["refusal"]
    for side, hot in (("base", "hot_a"), ("new", "hot_b")):
        assert Profile(pcctl, entries[int(sides[side])]["path"]).having("hot_") == {hot}
    assert "hot_b" in seen["comparison"]
