"""An arm64 QEMU guest that runs shell commands. tests/arm64/guest-shell is the other end."""

import json
import select
import shutil
import subprocess

BOOT_TIMEOUT_S = 600
COMMAND_TIMEOUT_S = 600


class Guest:
    """Boots what make-root left in `system`, without changing it. The folder `shared` is its /mnt.

    Its clock advances by a nanosecond for each instruction, which is what gives it a PMU. A busy
    second there takes many on the host.
    """

    def __init__(self, system, shared, cpus):
        self.shared = shared
        folder = "local,security_model=none,multidevs=remap"
        self.qemu = subprocess.Popen(
            [
                *("setpriv", "--pdeathsig", "KILL", "qemu-system-aarch64", "-M", "virt"),
                # The architected algorithm for pointer authentication is very slow to emulate.
                *("-accel", "tcg", "-cpu", "max,pauth-impdef=on", "-icount", "shift=0"),
                *("-smp", str(cpus), "-m", "1G"),
                *("-nic", "none", "-display", "none", "-monitor", "none", "-no-reboot"),
                *("-serial", f"file:{shared}/console", "-chardev", "stdio,id=shell"),
                *("-device", "virtio-serial-pci", "-device", "virtconsole,chardev=shell"),
                *("-virtfs", f"{folder},path={system}/root,mount_tag=root,readonly=on"),
                *("-virtfs", f"{folder},path={shared},mount_tag=shared"),
                *("-kernel", system / "vmlinuz", "-initrd", system / "initrd.img"),
                *("-append", "quiet panic=-1 cryptomgr.notests"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._answer(BOOT_TIMEOUT_S)

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()

    def attempt(self, script):
        """Run a bash script as root in /mnt, and return a CompletedProcess."""
        (self.shared / "script").write_text(script)
        self.qemu.stdin.write(b"\n")
        status = int(self._answer(COMMAND_TIMEOUT_S))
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

    def install(self, *programs):
        """Put the host's files on the guest's PATH, in /usr/local/bin."""
        for program in programs:
            shutil.copy(program, self.shared / "incoming")
            self.run(f"install incoming /usr/local/bin/{program.name} && rm incoming")

    def read_json(self, name):
        """Load a file that a script wrote in /mnt."""
        return json.loads((self.shared / name).read_text())

    def _answer(self, timeout):
        ready, _, _ = select.select([self.qemu.stdout], [], [], timeout)
        if ready and (line := self.qemu.stdout.readline()):
            return line
        # A late answer would be taken for that of the next command.
        self.stop()
        console = (self.shared / "console").read_text(errors="replace")
        raise RuntimeError(f"the guest does not answer; its console ends with:\n{console[-4000:]}")
