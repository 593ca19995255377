/* rings.h: the rings through which the sampler reaches the worker. */
#pragma once

#include "draft.h"

/* Not a map of maps, since filling one makes the broker wait for the kernel once for each. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring0 SEC(".maps"), ring1 SEC(".maps"), ring2 SEC(".maps"), ring3 SEC(".maps"),
    ring4 SEC(".maps"), ring5 SEC(".maps"), ring6 SEC(".maps"), ring7 SEC(".maps");

/* The tests of n_rings spare the verifier the paths of the rings that are not in use. */
#define WITH_RING(index, call, ...)                                                                \
    (settings.n_rings > 7 && (index) == 7   ? call(&ring7, __VA_ARGS__)                            \
     : settings.n_rings > 6 && (index) == 6 ? call(&ring6, __VA_ARGS__)                            \
     : settings.n_rings > 5 && (index) == 5 ? call(&ring5, __VA_ARGS__)                            \
     : settings.n_rings > 4 && (index) == 4 ? call(&ring4, __VA_ARGS__)                            \
     : settings.n_rings > 3 && (index) == 3 ? call(&ring3, __VA_ARGS__)                            \
     : settings.n_rings > 2 && (index) == 2 ? call(&ring2, __VA_ARGS__)                            \
     : settings.n_rings > 1 && (index) == 1 ? call(&ring1, __VA_ARGS__)                            \
                                            : call(&ring0, __VA_ARGS__))

static inline __u32 ring_of(__u32 cpu)
{
    return cpu % settings.n_rings;
}
