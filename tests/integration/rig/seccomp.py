"""Filters of system calls, such as engines and service managers apply."""

import ctypes

KILL_PROCESS, REFUSE, ALLOW = 0x80000000, 0x00050000, 0x7FFF0000


def filtering(action, *calls):
    """Return a function that puts its process under a seccomp filter."""
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p

    def load():
        rules = ctypes.c_void_p(library.seccomp_init(ALLOW))
        for call in calls:
            number = library.seccomp_syscall_resolve_name(call.encode())
            assert library.seccomp_rule_add(rules, action, number, 0) == 0
        assert library.seccomp_load(rules) == 0
        return rules

    return load
