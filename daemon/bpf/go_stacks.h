/* go_stacks.h: finds the stacks of a thread of Go, with no help from its files. A g begins with its
 * stack's bounds and has its m as its seventh word, and an m begins with the g of its system stack.
 * That has held since Go 1.4, and each pointer is believed only if it leads back. */
#pragma once

#include "machine.h"

enum {
    G_LOW = 0,
    G_HIGH = 1,
    G_M = 6,
    G_SAVED_SP = 7,
    TLS_WORDS_TRIED = 8,
    M_WORDS_TRIED = 40,
    LOWEST_POINTER = 64 << 10,
};

/* Spares most words that are no pointer the cost of a fault. */
static inline __u64 m_of(const struct turn *turn, __u64 g)
{
    return g < LOWEST_POINTER || g & 3 ? 0 : word_at(turn, g, G_M);
}

/* The register holds the g in Go's own code, and a thread-local word does in C as well. */
static long try_g(__u32 index, struct turn *turn)
{
    struct draft *draft = turn->draft;
    __u64 g = index == 1 ? draft->sample.registers[GO_G_INDEX]
                         : word_at(turn, draft->thread_pointer,
                                   FIRST_TLS_WORD + TLS_STEP * (__s64)(index - (index > 0)));
    __u64 m = m_of(turn, g);
    __u64 g0 = m < LOWEST_POINTER ? 0 : word_at(turn, m, 0);
    if (!g0 || m_of(turn, g0) != m || word_at(turn, g0, G_LOW) >= word_at(turn, g0, G_HIGH))
        return 0;
    draft->go_g = g;
    draft->go_m = m;
    draft->go_g0 = g0;
    return 1;
}

static inline bool is_goroutine(const struct turn *turn, __u64 g)
{
    const struct draft *draft = turn->draft;
    return g != draft->go_g0 && m_of(turn, g) == draft->go_m &&
           word_at(turn, g, G_LOW) != draft->signal_stack;
}

/* Where m.curg lies differs between releases. */
static long try_word_of_m(__u32 index, struct turn *turn)
{
    struct draft *draft = turn->draft;
    __u64 g = word_at(turn, draft->go_m, index);
    if (!is_goroutine(turn, g))
        return 0;
    draft->found = g;
    return 1;
}

/* Sets the draft's m and g0, and gives the goroutine that the thread is running for, or 0. */
static inline __u64 go_find_goroutine(struct turn *turn)
{
    struct draft *draft = turn->draft;
    draft->go_g = draft->go_m = draft->go_g0 = draft->found = 0;
    /* Every thread of Go has one, and most others are spared the search. */
    if (!draft->signal_stack_bytes)
        return 0;
    bpf_loop(TLS_WORDS_TRIED + 1, try_g, turn, 0);
    if (!draft->go_g || is_goroutine(turn, draft->go_g))
        return draft->go_g;
    bpf_loop(M_WORDS_TRIED, try_word_of_m, turn, 0);
    return draft->found;
}
