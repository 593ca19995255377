/* kernel_release.h: which release of Linux is running, for the faults that no probe can find. */
#pragma once

#include <stdbool.h>
#include <sys/utsname.h>

/* From 5.19 until a fix in 6.1.36, 6.3.10 and 6.4, reading user memory from BPF takes a lock that
 * the interrupted code may hold, and the machine then hangs. */
bool kernel_release_can_deadlock(const struct utsname *system);
