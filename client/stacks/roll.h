/* roll.h: the threads of a recording in the mode `stacks`, grouped by where they are, with those
 * first that are most likely to explain a hang. */
#pragma once

#include "analysis/function_table.h"

/* In the order of the groups. */
enum roll_rank {
    ROLL_DEADLOCK,
    ROLL_STUCK_ON_LOCK,
    ROLL_LOCK,
    ROLL_DISK,
    ROLL_BUSY,
    ROLL_PEER,
    ROLL_CHANNEL,
    ROLL_OTHER,
    ROLL_IDLE,
};

struct roll_group {
    const struct profile_process *process;
    const struct profile_detail *detail; /* of one of its members */
    uint32_t stack;                      /* without its reason */
    bool is_cut;
    GPtrArray *threads; /* of struct profile_thread, by number; empty for goroutines */
    uint64_t count;
    bool has_stayed; /* one of them was still blocked there at the end */
    /* The thread that seems to hold the lock, and its group; or NULL. */
    const struct profile_thread *holder;
    const struct roll_group *holder_group;
    enum roll_rank rank;
};

/* Borrows the profile. The array owns its groups. */
GPtrArray *roll_call(const struct profile *profile, const struct function_table *functions);

struct roll_frame {
    const struct function *function;
    const struct profile_line *line; /* or NULL */
};

/* Of struct roll_frame, innermost first. */
GArray *roll_frames(const struct profile *profile, const struct function_table *functions,
                    uint32_t stack);

/* As the host numbers it, or else as its container does. */
static inline uint32_t roll_number(const struct profile_thread *thread)
{
    return thread->tid ? thread->tid : thread->container_tid;
}

typedef void roll_write_fn(const GPtrArray *groups, const struct profile *profile,
                           const struct function_table *functions, GString *out);

roll_write_fn roll_write_json, roll_write_text;
