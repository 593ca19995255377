"""A shell in a QEMU guest. The guest-shell of tests/vm or tests/arm64 is the other end."""

import select
import subprocess


class QemuShell:
    """Runs the command line `qemu`, which must attach the guest's shell to standard I/O and make
    the folder `shared` its /mnt. The first serial port is taken for the console.
    """

    def __init__(self, qemu, shared, boot_timeout_s, command_timeout_s):
        self.shared = shared
        self.command_timeout_s = command_timeout_s
        self.qemu = subprocess.Popen(
            [
                *("setpriv", "--pdeathsig", "KILL", qemu[0], "-accel", "tcg"),
                *("-nic", "none", "-display", "none", "-monitor", "none", "-no-reboot"),
                *("-serial", f"file:{shared}/console", *qemu[1:]),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._answer(boot_timeout_s)

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()

    def attempt(self, script):
        """Run a bash script as root in /mnt, and return a CompletedProcess."""
        (self.shared / "script").write_text(script)
        self.qemu.stdin.write(b"\n")
        status = int(self._answer(self.command_timeout_s))
        output, errors = (
            (self.shared / name).read_text(errors="replace") for name in ("stdout", "stderr")
        )
        print(errors, end="")
        return subprocess.CompletedProcess(script, status, output, errors)

    def run(self, script):
        """Return the output of a script that must succeed."""
        done = self.attempt(script)
        assert done.returncode == 0, f"{script}\nended with {done.returncode}:\n{done.stderr}"
        return done.stdout

    def _answer(self, timeout):
        ready, _, _ = select.select([self.qemu.stdout], [], [], timeout)
        if ready and (line := self.qemu.stdout.readline()):
            return line
        # A late answer would be taken for that of the next command.
        self.stop()
        console = (self.shared / "console").read_text(errors="replace")
        raise RuntimeError(f"the guest does not answer; its console ends with:\n{console[-4000:]}")
