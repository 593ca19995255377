"""The installed completions, driven by the Tab key in each real shell."""

import os
import pty
import re
import select
import subprocess

import pytest
from rig import BUILD, PCCTL, run
from rig.programs import PLAIN_ENVIRONMENT

pytestmark = pytest.mark.once

# Each loads the completion, makes one Tab list the choices without paging, prompts with READY,
# and prints MARK at Ctrl-T, which shows that the keys before it have been dealt with.
SHELLS = {
    "bash": (
        ["bash", "--norc", "-i"],
        """source {share}/bash-completion/completions/pcctl; PS1='READY '
        bind 'set show-all-if-ambiguous on'; bind 'set page-completions off'
        bind -x '"\\C-t": echo "MA"RK "<$READLINE_LINE>"'""",
    ),
    "zsh": (
        ["zsh", "-fi"],
        """fpath=({share}/zsh/site-functions $fpath); autoload compinit; compinit -uD
        unsetopt list_ambiguous; mark() {{ print "MA"RK "<$BUFFER>" }}; zle -N mark
        bindkey -e; bindkey '^T' mark; PS1='READY '""",
    ),
    "fish": (
        ["fish", "--no-config", "-i"],
        """set fish_complete_path {share}/fish/vendor_completions.d
        function fish_prompt; echo 'READY '; end
        set fish_autosuggestion_enabled 0
        bind \\ct 'complete -C (commandline); echo "MA"RK "<$(commandline)>"'""",
    ),
}


@pytest.fixture(scope="module")
def share(scratch):
    stage = scratch()
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
    return next(stage.rglob("share"))


@pytest.fixture(params=SHELLS)
def tab(request, share, scratch):
    """Give a function that types a line and Tab, and returns the new line and the words shown."""
    command, set_up = SHELLS[request.param]
    home = scratch()
    (home / "saved.pcprof").touch()
    (home / "set-up").write_text(set_up.format(share=share))
    path = f"{PCCTL.parent}:{os.environ['PATH']}"
    terminal, far_end = pty.openpty()
    run("stty", "rows", 200, "cols", 300, stdin=far_end)
    shell = subprocess.Popen(
        ["setsid", "--ctty", *command],
        cwd=home,
        env={**PLAIN_ENVIRONMENT, "HOME": str(home), "PATH": path, "TERM": "xterm"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), far_end),
    )

    def press(keys, until):
        os.write(terminal, keys.encode())
        screen = ""
        while not (found := re.search(until, screen)):
            assert select.select([terminal], [], [], 30)[0], screen
            screen += os.read(terminal, 65536).decode(errors="replace")
        return found, re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", " ", screen)

    def complete(line):
        found, screen = press(f"\x15{line}\t\x14", r"MARK <(.*)>")
        return found[1].rstrip(), set(screen.split())

    try:
        press("source ./set-up\n", "READY")
        yield complete
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
        os.close(far_end)


def test_commands_flags_and_files_are_completed(tab):
    commands = re.findall(r"^  ([a-z]+)  ", run(PCCTL, "--help"), re.MULTILINE)
    assert {"ps", "profile", "report"} <= set(commands) <= tab("pcctl ")[1]
    for command in commands:
        flags = re.findall(r"^ +(?:-., )?(--[a-z-]+)", run(PCCTL, command, "--help"), re.MULTILINE)
        assert flags
        assert set(flags) <= tab(f"pcctl {command} --")[1]
    assert tab("pcctl --host unix:///a prof")[0] == "pcctl --host unix:///a profile"
    assert tab("pcctl profile --freq")[0] == "pcctl profile --frequency"
    assert {"auto", "copy"} <= tab("pcctl profile --capture ")[1]
    assert {"wall", "latency"} <= tab("pcctl profile --mode ")[1]
    assert tab("pcctl report --view=cal")[0] == "pcctl report --view=callers"
    assert tab("pcctl report --format perf")[0] == "pcctl report --format perf-script"
    assert tab("pcctl report sav")[0] == "pcctl report saved.pcprof"
    assert tab("pcctl profile -- ls --freq")[0] == "pcctl profile -- ls --freq"


def test_container_names_come_from_the_host_on_the_line(tab, engine, daemon):
    for name in ("shop-api", "shop-worker"):
        engine.start(name, "split", flags=["--cpus", "0.05"])
    host = f"pcctl --host {daemon.url} profile"
    assert {"shop-api", "shop-worker"} <= tab(f"{host} -c shop-")[1]
    assert tab(f"{host} --container shop-w")[0] == f"{host} --container shop-worker"
    line = f"pcctl profile --host={daemon.url} --container=shop-a"
    assert tab(line)[0] == f"{line}pi"
    nobody = f"pcctl --host {daemon.url}.gone profile -c s"
    assert tab(nobody)[0] == nobody
