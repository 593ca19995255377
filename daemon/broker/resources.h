/* resources.h: what the kernel has charged a target so far, by its cgroup or else its processes.
 * What it does not say is NAN. */
#pragma once

#include "broker/target.h"

struct resources {
    double user_ns;
    double kernel_ns;
    double read_bytes;
    double write_bytes;
    double stalled_ns[3]; /* for a CPU, for memory, for I/O */
    /* Now: */
    double memory_bytes; /* without the file cache that the kernel would drop first */
    double memory_limit_bytes;
};

struct resources resources_read(const struct target *target);
