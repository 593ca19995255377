/* In a header, so that dwz finds them alike in two programs and moves them to its own file. */
#pragma once

static inline __attribute__((always_inline)) void innermost(long steps)
{
    /* clang-format off */
    do __asm__ volatile(".rept 32; nop; .endr"); while (--steps > 0); /* innermost spins */
    /* clang-format on */
}

static inline __attribute__((always_inline)) void middle(long steps)
{
    innermost(steps); /* middle calls innermost */
    __asm__ volatile("");
}
