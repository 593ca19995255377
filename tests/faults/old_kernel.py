"""How an older kernel answers what it does not know. Each feature has judges for an Interposer."""

import errno
import socket

SO_PEERPIDFD = 77
STATX_MNT_ID = 0x1000
PERF_FORMAT_LOST = 1 << 4
INHERIT_THREAD = 1 << 35


def lacking(*calls):
    return dict.fromkeys(calls, lambda _: errno.ENOSYS)


def refusing_attributes(sample_type=0, read_format=0, flags=0):
    def judge(call):
        masks = sample_type, read_format, flags
        asked = call.memory(0, "24x3Q")
        return any(mask & bits for mask, bits in zip(masks, asked, strict=True)) and errno.EINVAL

    return {"perf_event_open": judge}


def peer_pidfd(call):
    return call.arguments[1:3] == [socket.SOL_SOCKET, SO_PEERPIDFD] and errno.ENOPROTOOPT


def mapped_btf(call):
    return call.file(4) == "/sys/kernel/btf/vmlinux" and errno.ENODEV


FEATURES = {
    "bpf": lacking("bpf"),
    "clone3": lacking("clone3"),
    "close_range": lacking("close_range"),
    "fsopen": lacking("fsopen"),
    "inherit_thread": refusing_attributes(flags=INHERIT_THREAD),
    "mapped BTF": {"mmap": mapped_btf},
    "openat2": lacking("openat2"),
    "PERF_FORMAT_LOST": refusing_attributes(read_format=PERF_FORMAT_LOST),
    "pidfd": lacking("pidfd_open", "pidfd_send_signal"),
    "SO_PEERPIDFD": {"getsockopt": peer_pidfd},
    # glibc then makes do with stat, and leaves the field at zero as the kernel did.
    "STATX_MNT_ID": {"statx": lambda call: call.arguments[3] & STATX_MNT_ID and errno.ENOSYS},
}
FEATURES["all since 4.18"] = {
    **{call: judge for judges in FEATURES.values() for call, judge in judges.items()},
    **lacking("faccessat2", "epoll_pwait2", "pidfd_getfd"),
    **refusing_attributes(sample_type=-1 << 20, read_format=-1 << 4, flags=-1 << 29),
}
