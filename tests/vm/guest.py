"""A QEMU guest that runs shell commands. tests/vm/guest-shell is the other end."""

import select
import subprocess

BOOT_TIMEOUT_S = 900
COMMAND_TIMEOUT_S = 300


class Guest:
    """Boots the image without changing it. The folder `shared` is its /mnt."""

    def __init__(self, image, shared, kernel_arguments, command_timeout_s=COMMAND_TIMEOUT_S):
        self.shared = shared
        self.command_timeout_s = command_timeout_s
        self.qemu = subprocess.Popen(
            [
                *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64"),
                *("-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "3G"),
                *("-nic", "none", "-display", "none", "-monitor", "none", "-no-reboot"),
                *("-serial", f"file:{shared}/console", "-serial", "stdio"),
                *("-virtfs", f"local,path={shared},mount_tag=shared,security_model=none"),
                *("-drive", f"file={image}/disk.img,format=raw,if=virtio,snapshot=on"),
                *("-kernel", image / "vmlinuz", "-initrd", image / "initrd.img"),
                *("-append", f"root=/dev/vda rw console=ttyS0 quiet panic=-1 {kernel_arguments}"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._answer(BOOT_TIMEOUT_S)

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()

    def run(self, script):
        """Run a bash script as root in /mnt, which must succeed, and return its output."""
        (self.shared / "script").write_text(script)
        self.qemu.stdin.write(b"\n")
        status = int(self._answer(self.command_timeout_s))
        errors = (self.shared / "stderr").read_text(errors="replace")
        assert status == 0, f"{script}\nended with status {status}:\n{errors}"
        print(errors, end="")
        return (self.shared / "stdout").read_text()

    def _answer(self, timeout):
        ready, _, _ = select.select([self.qemu.stdout], [], [], timeout)
        if ready and (line := self.qemu.stdout.readline()):
            return line
        # A late answer would be taken for that of the next command.
        self.stop()
        console = (self.shared / "console").read_text(errors="replace")
        raise RuntimeError(f"the guest does not answer; its console ends with:\n{console[-4000:]}")
