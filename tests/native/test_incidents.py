"""From a page to its cause by pcctl's own hints, as docs/on-call.md tells it."""

import json
import re
import shlex

import incidents
import pytest
from rig import wait_for
from rig.engine import outweighing


@pytest.fixture(scope="module", autouse=True)
def image(shared_engine, scratch):
    incidents.make_image(shared_engine, scratch())


@pytest.fixture
def site(engine):
    """The engine, with first call on the machine's CPUs."""
    with outweighing(engine) as start:
        start("bystander", "waits", "nothing")
        yield engine


def screen_of(pcctl, command):
    program, *words = shlex.split(command.removeprefix("sudo "), comments=True)
    assert program == "pcctl"
    is_brief = words[0] == "profile" and "--wait" not in words
    done = pcctl.succeed(*words, *(["-d", "2s"] if is_brief else []))
    print(f"$ {command}\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def follow(pcctl, screen, lead="Next"):
    return screen_of(pcctl, re.search(rf"^{lead}:  (.*pcctl .*)", screen, re.MULTILINE)[1])


def snapshot_once_busy(pcctl, name, verdict):
    def look():
        screen = screen_of(pcctl, f"pcctl snapshot -c {name}")
        return verdict in screen and screen

    return wait_for(look, f"{name} to be under load")


def test_nginx_before_a_slow_python_handler(site, pcctl):
    incidents.slow_handler(site)
    snapshot_once_busy(pcctl, "catalog", "Limited by the CPU")
    assert "snapshot --all  # it mostly polls" in screen_of(
        pcctl, "pcctl profile -c edge --mode wall"
    )
    screen = screen_of(pcctl, "pcctl snapshot -c edge")
    assert "so does waiting for another service" in screen
    screen = follow(pcctl, screen)
    assert "may be waiting for another service" in screen
    screen = follow(pcctl, screen)
    assert re.search(r"The busiest:\ncatalog .*Runtimes  python", screen, re.DOTALL)
    screen = follow(pcctl, screen)
    assert re.search(r"find_offer +price_list", screen)
    assert "catalog.py:12" in follow(pcctl, screen, "Also")


def test_a_throttled_go_service(site, pcctl):
    incidents.tight_quota(site)
    screen = follow(pcctl, snapshot_once_busy(pcctl, "api", "Limited by its CPU quota of 0.20"))
    assert "Stopped by the CPU quota" in screen
    screen = follow(pcctl, screen)
    assert "main.listItems" in screen
    assert re.search(r"^Next:  .*profile -c api --mode wall$", screen, re.MULTILINE)


def test_a_stripped_redis(site, pcctl):
    incidents.key_scans(site)
    screen = snapshot_once_busy(pcctl, "cache", "dictNext")
    assert "one thread does the work" in screen
    assert re.search(r"^ +(9\d|100)% +\d+% +keysCommand", follow(pcctl, screen), re.MULTILINE)


def test_a_deadlock(site, pcctl):
    incidents.deadlock(site)
    screen = screen_of(pcctl, "pcctl snapshot -c orders")
    assert "2 of its threads seem to be waiting for locks" in screen
    screen = follow(pcctl, screen)
    locks = re.findall(r"DEADLOCK: .* waiting for the lock (\w+)", screen)
    assert sorted(locks) == ["orders_lock", "stock_lock"]
    assert "Next:" not in screen


def test_a_crash_loop_that_ends_at_the_memory_limit(site, pcctl):
    incidents.crash_loop(site)

    def state():
        listed = json.loads(pcctl.succeed("ps", "--json").stdout)["containers"]
        return next(each["state"] for each in listed if each["name"] == "mailer")

    def refusal():
        return state() == "restarting" and pcctl.run("snapshot", "-c", "mailer").stderr

    assert "hint: --wait begins at its next start" in wait_for(refusal, "a restart", 120)
    screen = screen_of(pcctl, "pcctl snapshot -c mailer --wait -d 5s")
    assert re.search("Killed for lack of memory|ended at its memory limit", screen)
    screen = follow(pcctl, screen)
    assert re.search(r"grew\n.*\n +(9\d|100)% .* keep_for_retry", screen)
    assert re.search(r"(9\d|100)% whole stacks", screen)
