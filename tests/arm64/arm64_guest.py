"""An arm64 QEMU guest that runs shell commands."""

import json
import shutil

from vm.qemu_shell import QemuShell

BOOT_TIMEOUT_S = 600
COMMAND_TIMEOUT_S = 600


class Guest(QemuShell):
    """Boots what make-root left in `system`, without changing it. The folder `shared` is its /mnt.

    Its clock advances by a nanosecond for each instruction, which is what gives it a PMU. A busy
    second there takes many on the host.
    """

    def __init__(self, system, shared, cpus):
        folder = "local,security_model=none,multidevs=remap"
        qemu = [
            *("qemu-system-aarch64", "-M", "virt", "-smp", str(cpus), "-m", "1G"),
            # The architected algorithm for pointer authentication is very slow to emulate.
            *("-cpu", "max,pauth-impdef=on", "-icount", "shift=0"),
            *("-chardev", "stdio,id=shell"),
            *("-device", "virtio-serial-pci", "-device", "virtconsole,chardev=shell"),
            *("-virtfs", f"{folder},path={system}/root,mount_tag=root,readonly=on"),
            *("-virtfs", f"{folder},path={shared},mount_tag=shared"),
            *("-kernel", system / "vmlinuz", "-initrd", system / "initrd.img"),
            *("-append", "quiet panic=-1 cryptomgr.notests"),
        ]
        super().__init__(qemu, shared, BOOT_TIMEOUT_S, COMMAND_TIMEOUT_S)

    def install(self, *programs):
        """Put the host's files on the guest's PATH, in /usr/local/bin."""
        for program in programs:
            shutil.copy(program, self.shared / "incoming")
            self.run(f"install incoming /usr/local/bin/{program.name} && rm incoming")

    def read_json(self, name):
        """Load a file that a script wrote in /mnt."""
        return json.loads((self.shared / name).read_text())
