/* progress.h: counters in a shared file, which the benchmark reads without disturbing a target. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct progress {
    volatile uint64_t work;
    volatile uint64_t clock; /* what the work is divided by; left at 0 for the wall clock */
};

/* Exits if it cannot. */
static inline struct progress *progress_open(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *shared = mmap(0, sizeof(struct progress), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED) {
        perror(path);
        exit(1);
    }
    return (struct progress *)shared;
}

static inline void progress_step(struct progress *progress)
{
    __atomic_fetch_add(&progress->work, 1, __ATOMIC_RELAXED);
}
