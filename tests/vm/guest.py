"""An x86-64 QEMU guest that runs shell commands."""

from vm.qemu_shell import QemuShell

BOOT_TIMEOUT_S = 900
COMMAND_TIMEOUT_S = 300


class Guest(QemuShell):
    """Boots the image without changing it. The folder `shared` is its /mnt."""

    def __init__(self, image, shared, kernel_arguments, command_timeout_s=COMMAND_TIMEOUT_S):
        qemu = [
            *(image / "qemu/run", "-cpu", "max", "-smp", "2", "-m", "3G", "-serial", "stdio"),
            *("-virtfs", f"local,path={shared},mount_tag=shared,security_model=none"),
            *("-drive", f"file={image}/disk.img,format=raw,if=virtio,snapshot=on"),
            *("-kernel", image / "vmlinuz", "-initrd", image / "initrd.img"),
            *("-append", f"root=/dev/vda rw console=ttyS0 quiet panic=-1 {kernel_arguments}"),
        ]
        super().__init__(qemu, shared, BOOT_TIMEOUT_S, command_timeout_s)
