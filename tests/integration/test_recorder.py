"""The flight recorder, `pcctl recall` and the metrics. The tier of faults has the slow cases."""

import os
import shutil
import signal
import subprocess
import time
import urllib.error
from datetime import datetime

import pytest
from rig import PCD, ROOT, frames, processes, run, wait_for
from rig.configured import free_port, token_section
from rig.programs import Client, Profile
from rig.recorder import Recorder, await_recalled, inventory, moment, recall

HALF = ["--cpus", "0.5"]
SECRET = "--label=password=hunter2"
POD = ["--label=io.kubernetes.pod.name=cart-7", "--label=io.kubernetes.pod.namespace=shop"]


class Past:
    """`web` ran one program and then another, beside `vault`. Then pcd was killed, and all went."""

    def __init__(self, folder, engine):
        self.folder = folder
        self.shop = f"unix://{folder}/shop.sock"
        self.plain = f"tcp+plain://127.0.0.1:{free_port()}"
        more = (
            f"frequency = 499\nmax-size = 1M\n"
            f"[listen shop]\naddress = {self.shop}\nscope = namespace:shop\n"
            f"[listen lan]\naddress = {self.plain}\n{token_section('bank', 'label:team=bank')}"
        )
        scope = "container:web container:vault"
        first = Recorder(folder, engine, more, scope=scope)
        self.pcctl = Client(folder, {"PCD_HOST": first.url})
        try:
            first.await_metric("recorder_last_write_timestamp_seconds", 1)
            self.live(engine)
            self.exposition = first.exposition()
            self.first_metrics = {
                name: first.metric(name)
                for name in ("recordings", 'samples_total{stack="complete"}', "cpu_seconds_total")
            }
            children = processes.descendants(first.pid)
            # Between two files there would be nothing to tear.
            wait_for(lambda: max(first.files.iterdir()).stat().st_size, "a file to be under way")
            # Or the recorder might see the server go, and end its file before it is killed too.
            os.kill(*processes.named(first.pid, "pcd-recorder"), signal.SIGSTOP)
        finally:
            first.process.kill()
            first.process.wait()
            engine.clear()
        wait_for(lambda: not any(map(processes.status, children)), "pcd's children to end")
        self.daemon = Recorder(folder, engine, more, scope=scope)
        self.daemon.await_metric("recorder_last_write_timestamp_seconds", 1)

    def live(self, engine):
        engine.start("vault", "split-c", flags=[*HALF, "--label=team=bank"])
        engine.start("stranger", "split", flags=["--cpus", "0.05"])
        self.old = engine.start("web", "split-a", flags=[*HALF, SECRET, *POD])
        await_recalled(self.pcctl, "web", "hot_a", 200)
        engine.docker("rm", "-f", "web")
        self.between = moment()
        self.new = engine.start("web", "split-b", flags=[*HALF, SECRET, *POD])
        await_recalled(self.pcctl, "web", "hot_b", 200)


@pytest.fixture(scope="module")
def past(scratch, shared_engine):
    past = Past(scratch(), shared_engine)
    with past.daemon:
        yield past


def test_a_removed_container_is_recalled_after_pcd_was_killed(past):
    profile = recall(past.pcctl, "-c", "web")
    assert profile.having("hot_") == {"hot_a", "hot_b"}
    # The runtime's preparations are there too. Its copy of itself is often gone before it is read.
    own = profile.count("^web;split-[ab];")
    assert profile.count(r"main;outer;inner;hot_[ab]$") / own == pytest.approx(0.75, abs=0.12)
    assert profile.count(r"^web;split-[ab];\[truncated\]") < 0.02 * own
    assert profile.quality["cpu_coverage"] > 0.75
    old, new = profile.json["containers"]
    assert (old["id"], old["end"]["exit_code"], new["id"]) == (past.old.id, 137, past.new.id)
    assert old["cpu"]["quota"] == 0.5
    assert (
        "Recalled from the flight recorder, which sampled on cpu-clock at 499 Hz" in profile.screen
    )
    assert "stops short, as after a crash" in profile.warnings["torn_segment"]["message"]
    assert "has nothing from" in profile.warnings["recorder_gap"]["message"]
    assert "cut_short" not in profile.warnings


def test_a_time_or_an_id_picks_one_of_the_containers_that_bore_a_name(past, schema):
    before = recall(past.pcctl, "-c", "web", "--until", past.between)
    after = recall(past.pcctl, "-c", "web", since=past.between)
    assert (before.having("hot_"), after.having("hot_")) == ({"hot_a"}, {"hot_b"})
    assert before.total + after.total == recall(past.pcctl, "-c", "web").total
    between_s = datetime.fromisoformat(past.between).timestamp()
    assert between_s < min(x.unix_s for x in frames.samples_of(after, schema)) < time.time()
    assert recall(past.pcctl, "-c", past.old.id[:8]).stacks == before.stacks


@pytest.mark.parametrize(
    ("words", "hot"),
    [("--label team=bank", "c"), ("--pod shop/cart-7", "ab"), ("--all", "abc")],
)
def test_selectors_match_what_containers_were(past, words, hot):
    profile = recall(past.pcctl, *words.split())
    assert profile.having("hot_") == {f"hot_{x}" for x in hot}
    assert "three_quarters" not in profile.names


def test_a_profile_holds_nothing_of_a_neighbour_nor_any_label(past, schema):
    profile = recall(past.pcctl, "-c", "web", "--host", past.shop)
    sent = b"".join(x.SerializeToString() for x in frames.stream_of(profile.path, schema))
    assert b"hot_a" in sent
    assert not [x for x in (b"vault", b"hot_c", b"split-c", b"bank", b"hunter2") if x in sent]


def test_a_caller_finds_nothing_outside_its_scope(past):
    (past.folder / "token").write_text("secret-bank\n")
    bank = ["--host", past.plain, "--token-file", "token"]
    assert set(inventory(past.pcctl)) == {"web", "vault"}
    assert set(inventory(past.pcctl, "--host", past.shop)) == {"web"}
    assert set(inventory(past.pcctl, *bank)) == {"vault"}
    assert recall(past.pcctl, "--all", *bank).having("hot_") == {"hot_c"}
    window = ["--since", moment(time.time() - 600), "--until", moment()]
    absent = past.pcctl.fail("recall", "-c", "absent", *window, *bank)
    for name in ("web", "wbe", past.old.id):
        answer = past.pcctl.fail("recall", "-c", name, *window, *bank)
        assert answer == (absent[0].replace("absent", name), absent[1])
    assert 'did you mean "web"' in past.pcctl.fail("recall", "-c", "wbe", *window)[1]
    assert "has nothing of any" in past.pcctl.fail("recall", "--pod", "cart-7", *window, *bank)[0]
    assert "recall container=web" in past.daemon.log.read_text()


def test_the_list_says_when_each_container_ran_and_what_it_used(past):
    web = inventory(past.pcctl, "--since", "5m")["web"]
    assert (web["id"], web["pod"], web["state"]) == (past.new.id, "cart-7", "ended")
    assert web["first_time"] < past.between < web["last_time"]
    assert 0.1 < web["cpu"]["mean"] <= web["cpu"]["peak"] < 0.9
    assert (len(web["history"]["cpus"]), web["history"]["cpus"][0]) == (720, None)
    header, vault, _ = past.pcctl.succeed("recall", "--list").stdout.splitlines()
    assert header.split() == ["NAME", "FROM", "UNTIL", "CPUS", "PEAK", "AT", "TRIGGERS"]
    assert vault.startswith("vault ")


def test_the_stores_files_are_ordinary_profiles(past):
    whole = Profile(past.pcctl, min(past.daemon.files.iterdir()))
    assert whole.total == pytest.approx(recall(past.pcctl, "--all").total, rel=0.02)
    assert past.daemon.files.parent.stat().st_mode & 0o777 == 0o700


def test_promtool_accepts_the_metrics_and_they_count_what_was_recorded(past):
    checked = subprocess.run(
        ["promtool", "check", "metrics"],
        input=past.exposition,
        text=True,
        capture_output=True,
        check=False,
    )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    recordings, complete, cpu_s = past.first_metrics.values()
    assert recordings == 1
    assert complete == pytest.approx(recall(past.pcctl, "--all").total, rel=0.5)
    assert 0 < cpu_s < 60
    assert 2**20 < past.daemon.metric("memory_bytes") < 2**31
    past.daemon.await_metric("recorder_store_bytes", 4096)
    with pytest.raises(urllib.error.HTTPError, match="404"):
        past.daemon.exposition("/")


@pytest.mark.parametrize("words", [[], ["--check-config"]], ids=["start", "check"])
def test_metrics_that_cannot_be_served_are_refused(scratch, words):
    folder = scratch()
    (folder / "libmicrohttpd.so.12").touch()  # the loader stops at the first of that name
    config = folder / "pcd.conf"
    config.write_text(f"[metrics]\naddress = 127.0.0.1:{free_port()}\n")
    pcd = ["env", f"LD_LIBRARY_PATH={folder}", PCD, "--listen", f"unix://{folder}/pcd.sock"]
    done = subprocess.run(
        [*pcd, "--config", config, *words], capture_output=True, text=True, timeout=10, check=False
    )
    cause, hint = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause.startswith("pcd: [metrics] needs libmicrohttpd.so.12: ")
    assert hint == "hint: install it: Debian and Ubuntu call it libmicrohttpd12"
    config.write_text("")
    run(*pcd, "--config", config, "--check-config")


def test_a_second_pcd_may_not_share_the_store(past):
    config = past.folder / "second.conf"
    config.write_text(f"[recorder]\nscope = container:none\ndir = {past.folder}\n")
    words = [PCD, "--config", config, "--listen", f"unix://{past.folder}/second.sock"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=30, check=False)
    assert done.returncode == 1
    assert f"another pcd is recording into {past.folder}" in done.stderr


def test_a_store_of_the_first_format_opens(scratch, engine, new_client):
    folder = scratch()
    (folder / "store").mkdir(0o700)
    shutil.copytree(ROOT / "tests/samples/store-v1", folder / "store/v1")
    # Each file is moved to a minute ago, or it would be let go of for its age.
    paths = sorted((folder / "store/v1").iterdir())
    then = time.strftime("%Y%m%dT%H%M%S", time.gmtime(time.time() - 60))
    paths[-1].rename(paths[-1].with_name(then + paths[-1].name[len(then) :]))
    with Recorder(folder, engine, scope="container:none") as daemon:
        profile = recall(new_client({"PCD_HOST": daemon.url}), "--label", "tier=front")
    assert profile.folded == (ROOT / "tests/samples/store-v1.folded").read_text()
    assert "all times are by the present clock" in profile.warnings["clock_step"]["message"]


def test_a_pcd_with_no_recorder_says_how_to_get_one(pcctl):
    cause, hint = pcctl.fail("recall", "-c", "web", "--since", "10m")
    assert cause == "this pcd's flight recorder is off"
    assert "give [recorder] a scope" in hint


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-c web", "recall needs --since"),
        ("--since 5m", "nothing to recall was named"),
        ("-c web --since yesterday", '"yesterday" is no time for --since'),
        ("-c web --since 2026-02-30", '"2026-02-30" is no time for --since'),
        ("-c web --since 5m --until 10m", "--since 5m is not before --until 10m"),
        ("-c web --since 2199-01-01", "--since 2199-01-01 is not in the past"),
        ("-c web --since 5m --json", "--json goes with --list"),
        ("--list -o a.html", "--list writes no profile"),
    ],
)
def test_wrong_usage_is_refused_before_any_host_is_asked(new_client, words, cause):
    client = new_client({"PCD_HOST": "unix:///nowhere"})
    assert client.fail("recall", *words.split(), status=2)[0].startswith(cause)
    assert not list(client.folder.iterdir())


ON = "[recorder]\nscope = all\n"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f"{ON}max-age = 7", ':3: "7" is not a duration from 5s to a year, with its unit'),
        (f"{ON}max-size = 10", ':3: "10" is not a size of at least 64K'),
        (f"{ON}frequency = 20000", ":1: a frequency of 20000 is over the limit of 10000"),
        (f"{ON}dir = ~/pcd", "is not a path that pcd can expand"),
        (f"{ON}[trigger hot]\nfor = 5s", ":3: [trigger hot] has no threshold"),
        (f"{ON}[trigger hot]\ncpu-above = 80%", '"80%" is not a number of CPUs'),
        (f"{ON}[trigger hot]\ncpu-above = 1,5", '"1,5" is not a number of CPUs'),
        (f"{ON}[trigger hot]\nthrottled-above = 100", "is not a percentage between 0 and 100"),
        (f"{ON}[trigger hot]\ncpu-above = 1\nfrequency = 19", "no faster than the recorder"),
        (
            "[trigger hot]\ncpu-above = 1",
            "watches the flight recorder's containers, and that is off",
        ),
        ("[metrics]\naddress = 9447", '"9447" is not HOST:PORT'),
        ("[metrics]\naddress = http://127.0.0.1:9447", "is not HOST:PORT"),
        (f"[Trigger Hot]\r\nThrottled-Above = 25 %\r\nfor=0\r\n{ON}max-age = 1.5 d", "is good"),
        ("[metrics]\naddress = [::1]:9447\n[recorder]\nmax-size = 2GiB", "is good"),
    ],
)
def test_the_config_is_checked(scratch, text, complaint):
    config = scratch() / "pcd.conf"
    config.write_text(text + "\n")
    words = [PCD, "--config", config, "--check-config"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert complaint in done.stderr
    assert (done.returncode == 0) == (complaint == "is good")
