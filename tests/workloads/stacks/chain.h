/* chain.h: functions that stay on the stack, with any compiler and on any architecture. */
#pragma once

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* After a call, so that it cannot become a jump. */
#define STAY() __asm__ volatile("")

/* Leaves no frame of its own, whether or not inlined functions are named. */
#define work(steps)                                                                                \
    for (unsigned long step = 0, value = 3; step < (steps); step++, value *= value)                \
    __asm__ volatile("" : "+r"(value))
