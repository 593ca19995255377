/* pace.h: decides whose stacks are taken, so that each CPU takes no more than its budget. What is
 * rare is always taken, and what is frequent, by chance. */
#pragma once

#include "draft.h"

#define PACE_WINDOW_NS 100000000ULL

enum {
    PACE_WINDOWS_PER_S = 10,
    PACE_ONE = 16, /* allowances are in such parts */
    OCCUPANTS = 32,
};

/* How much of one kind a thread has lately done. */
struct tempo {
    __u64 window_ns;
    __u64 amount;
    __u64 last_amount;
};

struct cpu {
    __u64 window_ns;
    __u32 n_taken;
    __u32 allowance; /* of stacks, for each tempo in a window */
    __s64 n_queued;  /* how many of the targets' threads wait for it */
    __u64 n_occupants;
    struct live_occupant occupants[OCCUPANTS]; /* the last ones while any did */
};

/* Not a per-CPU map, since a waker is often on another CPU. The broker sizes it. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct cpu);
} cpus SEC(".maps");

static inline struct cpu *cpu_at(__u32 number)
{
    return bpf_map_lookup_elem(&cpus, &number);
}

static inline __u64 random_below(__u64 bound)
{
    return ((__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % (bound | !bound);
}

static inline __u32 pace_budget(void)
{
    return LIVE_STACKS_PER_S / PACE_WINDOWS_PER_S + 1;
}

static inline void pace_adjust(struct cpu *cpu, __u64 now_ns)
{
    __u32 most = pace_budget() * PACE_ONE;
    bool is_flooded = cpu->n_taken > 2 * pace_budget();
    if (!is_flooded && now_ns - cpu->window_ns < PACE_WINDOW_NS)
        return;
    __u32 allowance = cpu->allowance ? cpu->allowance : most;
    if (is_flooded)
        allowance -= allowance / 2;
    else if (cpu->n_taken > pace_budget())
        allowance -= allowance / 4;
    else
        allowance += allowance / 4 + 1;
    cpu->allowance = least(allowance, most);
    cpu->window_ns = now_ns;
    cpu->n_taken = 0;
}

/* Gives the amount that this stack is to stand for, or 0 if it is not to be taken. */
static __noinline __u64 pace_weigh(struct tempo *tempo, __u64 amount, __u64 now_ns, __u32 stride)
{
    struct cpu *cpu = cpu_at(bpf_get_smp_processor_id());
    if (!cpu)
        return 0;
    pace_adjust(cpu, now_ns);
    __u64 age_ns = now_ns - tempo->window_ns;
    if (age_ns >= PACE_WINDOW_NS)
        *tempo = (struct tempo){now_ns, 0, age_ns < 2 * PACE_WINDOW_NS ? tempo->amount : 0};
    __u64 lately = tempo->amount > tempo->last_amount ? tempo->amount : tempo->last_amount;
    tempo->amount += amount;
    __u64 gap = (lately + amount) * PACE_ONE / (cpu->allowance | !cpu->allowance);
    gap = (gap > amount ? gap : amount) * stride;
    if (random_below(gap) >= amount)
        return 0;
    cpu->n_taken++;
    return gap;
}
