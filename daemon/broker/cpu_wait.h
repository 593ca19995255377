/* cpu_wait.h: how long a target has been ready to run with no CPU to run on. */
#pragma once

#include "broker/target.h"

/* A running total, which falls when a thread exits. It is 0 where the kernel does not say. */
uint64_t cpu_wait_read_ns(const struct target *target);
