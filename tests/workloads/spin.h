/* spin.h: work of a known cost, in functions that stay on the stack. */
#pragma once

#include <stdint.h>

/* Not inlined, cloned, or merged with a twin. */
#define FRAME __attribute__((noipa))

/* After a call, so that it cannot become a jump. */
#define STAY() __asm__ volatile("")

/* A chain of multiplications costs the same wherever its loop is aligned. About 1 ns a step. */
static inline __attribute__((always_inline)) void spin(long steps)
{
    uint64_t value = 3;
    while (steps-- > 0) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}
