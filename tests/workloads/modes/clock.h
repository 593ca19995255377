/* clock.h: spends known lengths of time. */
#pragma once

#include <pthread.h>
#include <time.h>

#include "../spin.h"

#define FOREVER for (volatile int forever = 1; forever;)

static inline __attribute__((always_inline)) long now_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void compute_us(long length_us)
{
    for (long end_us = now_us(CLOCK_MONOTONIC) + length_us; now_us(CLOCK_MONOTONIC) < end_us;)
        spin(5000);
}

static inline __attribute__((always_inline)) void sleep_us(long length_us)
{
    const struct timespec length = {length_us / 1000000, length_us % 1000000 * 1000};
    nanosleep(&length, NULL);
}

static inline void start_threads(const char *name, void *(*body)(void *), int count)
{
    for (pthread_t thread; count--; pthread_setname_np(thread, name))
        pthread_create(&thread, NULL, body, NULL);
}
