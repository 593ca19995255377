"""`pcctl top`, through a real terminal and without one."""

import os
import re
import signal

import pytest
from rig import processes, run, wait_for
from rig.programs import Profile, hiding
from rig.terminal import Terminal

ROW = re.compile(r"^ *([\d.]+)% +([\d.]+)%  .{16}  (.+)$", re.MULTILINE)
BRISKLY = ["-F", "999", "-I", "250ms", "--window", "1m"]
KEYS = "q quit  Enter callers"


def rows(screen):
    """Return each function's self and total percentages, in the screen's order."""
    return {name: (float(own), float(total)) for own, total, name in ROW.findall(screen)}


def samples(screen):
    match = re.search(r"([\d,]+) samples", screen)
    return int(match[1].replace(",", "")) if match else 0


def selected(screen):
    """Take a screen with its attributes, and return the function that is in reverse video."""
    match = re.search(r"\x1b\[(?:0;)?7m(.*)", screen)
    return match and next(iter(rows(re.sub(r"\x1b\[[\d;]*m", "", match[1]))), None)


@pytest.fixture
def terminal(pcctl):
    terminal = Terminal(pcctl)
    yield terminal
    terminal.close()


@pytest.fixture
def split(on_host, programs):
    return ["--pid", on_host(programs / "split").pid]


def await_samples(terminal, count):
    """Names come a moment after the first samples, so wait for them too."""
    return terminal.await_screen(lambda s: samples(s) >= count and "three_quarters" in rows(s))


def await_order(terminal, *first):
    return terminal.await_screen(lambda screen: tuple(rows(screen))[: len(first)] == first)


def test_a_container_is_ranked_drilled_into_and_sorted(engine, terminal):
    engine.start("shop", "split")
    terminal.start("top", "-c", "shop", *BRISKLY)
    await_samples(terminal, 600)
    screen = await_order(terminal, "three_quarters", "one_quarter")
    assert screen.startswith("shop  workloads:1")
    assert rows(screen)["three_quarters"][0] == pytest.approx(75, abs=12)

    terminal.press("Down")
    terminal.await_screen(lambda screen: selected(screen) == "one_quarter", "-e")
    terminal.press("Enter")
    screen = await_order(terminal, "inner")
    assert "Callers of one_quarter" in screen
    assert rows(screen)["inner"][1] == pytest.approx(25, abs=12)
    terminal.press("Enter")
    assert "Callers of inner > one_quarter" in await_order(terminal, "outer")
    terminal.press("Left", "Left")
    await_order(terminal, "three_quarters", "one_quarter")
    terminal.await_screen(lambda screen: selected(screen) == "one_quarter", "-e")

    def is_by_total(screen):
        totals = [total for _, total in rows(screen).values()]
        return "*total" in screen and totals == sorted(totals, reverse=True) and totals[0] > 95

    def is_by_name(screen):
        names = [name.removesuffix("_[k]") for name in rows(screen)]
        return "*function" in screen and len(names) > 2 and names == sorted(names)

    terminal.press("o")
    terminal.await_screen(is_by_total)
    terminal.press("o")
    terminal.await_screen(is_by_name)
    terminal.press("o")
    assert "*self" in await_order(terminal, "three_quarters")

    terminal.press("?")
    terminal.await_screen("Any key goes back")
    terminal.press("q")
    terminal.await_screen(KEYS)
    terminal.press("q")
    assert terminal.finish() == 0
    assert KEYS not in await_order(terminal, "three_quarters")


def test_a_paused_view_stands_still_and_is_what_is_saved(split, terminal, pcctl):
    terminal.start("top", *split, *BRISKLY)
    await_samples(terminal, 100)
    terminal.press("p")
    paused = terminal.await_screen("Paused")
    pcctl.succeed("top", *split, "-d", "750ms")  # three refreshes' worth
    assert terminal.text() == paused

    terminal.press("s")
    names = re.search(r"Wrote: (\S+), (\S+)", terminal.await_screen(".html")).groups()
    profile = Profile(pcctl, pcctl.folder / names[0])
    assert profile.json["samples"] == samples(paused)
    hottest = profile.json["functions"][0]
    share = 100 * hottest["self"] / profile.json["total"]
    assert share == pytest.approx(rows(paused)[hottest["name"]][0], abs=0.06)
    assert "three_quarters" in (pcctl.folder / names[1]).read_text()

    terminal.press("s")
    terminal.await_screen(lambda screen: "Wrote" in screen and names[0] not in screen)
    assert len(list(pcctl.folder.glob("top-*.pcprof"))) == 2
    terminal.press("p")
    terminal.await_screen(lambda s: samples(s) > samples(paused) and "Paused" not in s)
    terminal.press("q")
    assert terminal.finish() == 0
    terminal.await_screen(f"Wrote: {names[0]}")


def test_the_view_follows_the_size_of_the_terminal(split, terminal):
    terminal.start("top", *split, *BRISKLY)
    await_samples(terminal, 100)
    terminal.press("p")  # so that only the new size can bring a new picture
    terminal.await_screen("Paused")

    def fills(height):
        def check(screen):
            lines = screen.split("\n")[:-1]
            is_whole = len(lines) == height and lines[-1].startswith(KEYS)
            return is_whole and screen.count(KEYS) == 1 and "three_quarters" in rows(screen)

        return check

    terminal.resize(60, 8)
    terminal.await_screen(fills(8))
    terminal.resize(3, 1)
    terminal.await_screen(lambda screen: screen.count("\n") == 1 and screen.startswith("q"))
    terminal.resize(150, 45)
    assert samples(terminal.await_screen(fills(45))) >= 100
    terminal.press("q")
    assert terminal.finish() == 0


@pytest.mark.parametrize(
    ("ending", "status"),
    [("C-c", 0), (signal.SIGTERM, 0), (signal.SIGUSR1, 128 + signal.SIGUSR1), ("target", 0)],
)
def test_the_terminal_is_restored_however_top_ends(split, terminal, ending, status):
    terminal.start("top", *split, *BRISKLY)
    terminal.await_screen(KEYS)
    assert terminal.ask("#{alternate_on} #{cursor_flag}") == "1 0"
    if ending == "target":
        os.kill(split[1], signal.SIGKILL)
    elif ending == "C-c":
        terminal.press(ending)
    else:
        os.kill(int(terminal.noted("pid")), ending)
    assert terminal.finish() == status


def test_it_can_be_suspended_and_brought_back(split, terminal):
    terminal.start("top", *split, *BRISKLY)
    before = samples(await_samples(terminal, 50))
    terminal.press("C-z")
    terminal.await_screen(lambda screen: "sh script" in screen and KEYS not in screen)
    wait_for(lambda: processes.status(int(terminal.noted("pid")))["State"][0] == "T", "top to stop")
    terminal.press("fg", "Enter")
    await_samples(terminal, before + 100)
    terminal.press("q")
    assert terminal.finish() == 0


def test_losing_pcd_restores_the_terminal_and_keeps_what_had_come(split, own_daemon):
    daemon, pcctl = own_daemon()
    terminal = Terminal(pcctl)
    try:
        terminal.start("top", *split, *BRISKLY, "-o", "kept.pcprof")
        await_samples(terminal, 50)
        daemon.stop()
        assert terminal.finish() == 4
        terminal.await_screen("pcctl: ")
    finally:
        terminal.close()
    assert Profile(pcctl, "kept.pcprof").total >= 50


def test_closing_the_terminal_ends_top_and_keeps_its_output(split, pcctl):
    terminal = Terminal(pcctl)
    try:
        terminal.start("top", *split, *BRISKLY, "-o", "kept.pcprof")
        await_samples(terminal, 50)
        pid = int(terminal.noted("pid"))
    finally:
        terminal.close()
    wait_for(lambda: not processes.status(pid), "top to end")
    assert Profile(pcctl, "kept.pcprof").total >= 50


def test_it_needs_no_terminfo_and_no_locale(split, terminal):
    folders = [f"{top}/terminfo" for top in ("/etc", "/lib", "/usr/share")]
    bare = [*hiding(*filter(os.path.isdir, folders)), "env", "LC_ALL=C"]
    terminal.start("top", *split, *BRISKLY, prefix=bare)
    await_samples(terminal, 100)
    await_order(terminal, "three_quarters")
    terminal.press("Right")
    terminal.await_screen("Callers of three_quarters")
    terminal.press("q")
    assert terminal.finish() == 0


def test_hostile_names_stay_text(programs, on_host, terminal, pcctl):
    program = pcctl.folder / "odd\x1b[2J"
    name = "\x1b]2;taken\x07\x1b[2J\x9b31m\r%n%s界"
    run("objcopy", f"--redefine-sym=three_quarters={name}", programs / "split", program)
    target = ["--pid", on_host(program).pid]
    terminal.start("top", *target, *BRISKLY)
    terminal.await_screen(lambda screen: re.search(r"%  odd.*\]2;taken.*%n%s界", screen))
    terminal.press("q")
    assert terminal.finish() == 0
    terminal.await_screen("]2;taken")
    assert terminal.ask("#{pane_title}") != "taken"

    plain = pcctl.succeed("top", *target, "-d", "500ms", "-F", "999").stdout
    assert "]2;taken" in plain
    assert plain.replace("\n", "").isprintable()


def test_without_a_terminal_it_prints_plain_refreshes(split, pcctl):
    top = pcctl.spawn("top", *split, *BRISKLY, "-n", "2", "-o", "all.pcprof", "-o", "all.folded")
    text = ""
    while text.count("three_quarters") < 3 or samples(text[text.rindex("\n\nsplit") :]) < 200:
        text += (line := top.stdout.readline())
        assert line, top.stderr.read()
    top.send_signal(signal.SIGINT)
    text += top.stdout.read()
    assert (top.wait(60), top.stderr.read()) == (0, "Wrote: all.pcprof\nWrote: all.folded\n")

    assert "\x1b" not in text
    last = text[text.rindex("\n\nsplit") :]
    assert list(rows(last)) == ["three_quarters", "one_quarter"]
    assert Profile(pcctl, "all.pcprof").total >= samples(last)
    assert ";inner;three_quarters " in (pcctl.folder / "all.folded").read_text()


def test_several_hosts_are_shown_as_one(split, pcctl, daemon, own_daemon):
    hosts = ["--host", daemon.url, "--host", own_daemon()[0].url]
    text = pcctl.succeed("top", *hosts, *split, *BRISKLY, "-d", "1", "-o", "both.pcprof").stdout
    profile = Profile(pcctl, "both.pcprof")
    assert len(profile.json["processes"]) == 2
    assert 0 < max(map(samples, text.splitlines())) <= profile.json["samples"]


def test_a_dumb_terminal_gets_plain_refreshes(split, terminal):
    terminal.start("top", *split, *BRISKLY, prefix=["env", "TERM=dumb"])
    assert KEYS not in terminal.await_screen(lambda screen: screen.count("*self") >= 2, "-S", "-")
    assert terminal.ask("#{alternate_on}") == "0"
    terminal.press("C-c")
    assert terminal.finish() == 0


def test_it_ends_when_nobody_reads(split, pcctl):
    top = pcctl.spawn("top", *split, *BRISKLY)
    assert top.stdout.readline()
    top.stdout.close()
    assert (top.wait(60), top.stderr.read()) == (0, "")


@pytest.mark.once
def test_what_has_stopped_running_leaves_the_window(engine, terminal):
    container = engine.start("shop", "acts", "fork-exec", "/usr/bin/split")
    container.await_ready()
    terminal.start("top", "-c", "shop", "-I", "250ms", "--window", "1s", "-o", "all.folded")
    terminal.await_screen("shop  workloads:1")
    container.cue()
    terminal.await_screen(lambda s: "three_quarters" in s and "before_exec" not in s)
    terminal.press("q")
    assert terminal.finish() == 0
    assert "before_exec" in (terminal.client.folder / "all.folded").read_text()


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([], 2, "watch"),
        (["-c", "nothing-here"], 1, "no container named"),
        (["--all", "-I", "1ms"], 2, "no value for --interval"),
        (["--all", "--window", "soon"], 2, "no value for --window"),
        (["--all", "-n", "0"], 2, "--rows"),
        (["--all", "-o", "-"], 2, "standard output is taken"),
    ],
)
def test_bad_input_is_explained(pcctl, words, status, cause):
    assert cause in pcctl.fail("top", *words, status=status)[0]
