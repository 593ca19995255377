#include "profile/wait_reasons.h"

#include <fnmatch.h>

#include "base/pair_map.h"

#define MODULE_PATH "[reason]"
#define LOCK PCD__STATE__STATE_LOCK
#define CONDITION PCD__STATE__STATE_CONDITION

enum {
    N_STATES = PCD__STATE__STATE_OTHER + 1,
    /* Further out, a function says nothing of this wait. */
    MOST_LOCATIONS_READ = 24,
};

/* The outermost match wins, since each kind of lock is built on the next. */
static const struct clue {
    const char *pattern;
    Pcd__State state;
} clues[] = {
    {"*pthread_mutex_*lock*", LOCK},
    {"*pthread_rwlock_*lock*", LOCK},
    {"*pthread_cond_*wait*", CONDITION},
    {"*pthread_*join*", CONDITION},
    {"std::*utex*lock*", LOCK},
    {"parking_lot::*::lock_*", LOCK},
    {"absl::*Mutex::*Lock*", LOCK},
    {"take_gil*", LOCK},
    {"PyEval_RestoreThread", LOCK},
    {"PyThread_acquire_lock*", LOCK},
    {"Condition.wait", CONDITION},
    {"Thread._wait_for_tstate_lock", CONDITION},
    {"ObjectMonitor::[eE]nter*", LOCK},
    {"ObjectSynchronizer::*enter*", LOCK},
    {"java.util.concurrent.locks.*Lock.lock*", LOCK},
    {"java.lang.Thread.sleep*", PCD__STATE__STATE_SLEEP},
    {"sync.(\\**Mutex).*Lock", LOCK},
    {"sync.runtime_Semacquire*Mutex*", LOCK},
    {"internal/sync.runtime_SemacquireMutex", LOCK},
    {"runtime.notesleep", CONDITION},
    {"runtime.netpollblock", PCD__STATE__STATE_NETWORK},
    {"internal/poll.runtime_pollWait", PCD__STATE__STATE_NETWORK},
    {"time.Sleep", PCD__STATE__STATE_SLEEP},
};

/* The kernel's frames of the tracing itself. It also leaves those of the scheduler, and of the
 * functions that only call it, out of the stack of a thread that is not running. */
static const char *const kernel_noise[] = {
    "bpf_prog_*", "bpf_trace_run*", "__bpf_trace_*", "__traceiter_*", "*schedule*", "do_nanosleep",
};

struct settler {
    struct profile *profile;
    uint32_t locations[N_STATES]; /* of each reason, plus one */
    uint8_t *clue_at;             /* by location: a state plus one, once it has been read */
    struct pair_map endings;      /* by stack and state */
};

const char *wait_reasons_word(Pcd__State state)
{
    static const char *const words[N_STATES] = {"other", "running",   "runqueue", "throttled",
                                                "lock",  "condition", "disk",     "network",
                                                "poll",  "sleep",     "other"};
    return words[state];
}

bool wait_reasons_own(const struct profile_module *module)
{
    return module->kind == PCD__MODULE__KIND__MEMORY && g_str_equal(module->path, MODULE_PATH);
}

static void add_locations(struct settler *s)
{
    struct profile *profile = s->profile;
    const char *empty = profile_string(profile, "");
    struct profile_module module = {PCD__MODULE__KIND__MEMORY,
                                    profile_string(profile, MODULE_PATH),
                                    empty,
                                    empty,
                                    empty,
                                    empty};
    g_array_append_val(profile->modules, module);
    for (Pcd__State state = PCD__STATE__STATE_RUNQUEUE; state <= PCD__STATE__STATE_OTHER; state++) {
        /* A thread that waits for a condition sleeps until it is woken. */
        g_autofree char *name = g_strdup_printf(
            "[%s]", wait_reasons_word(state == CONDITION ? PCD__STATE__STATE_SLEEP : state));
        struct profile_location location = {profile->modules->len - 1, profile->lines->len,
                                            .n_lines = 1};
        struct profile_line line = {profile_string(profile, name), empty, 0, 0};
        g_array_append_val(profile->lines, line);
        s->locations[state] = g_array_append_val(profile->locations, location)->len;
    }
}

static Pcd__State read_clue(const struct settler *s, uint32_t index)
{
    if (s->clue_at[index])
        return s->clue_at[index] - 1;
    const struct profile_location *location = profile_location(s->profile, index);
    Pcd__State state = PCD__STATE__STATE_NONE;
    for (uint32_t i = 0; i < location->n_lines; i++)
        for (size_t j = 0; j < COUNT_OF(clues); j++)
            if (!fnmatch(clues[j].pattern,
                         profile_line(s->profile, location->first_line + i)->function, 0))
                state = clues[j].state;
    s->clue_at[index] = (uint8_t)(state + 1);
    return state;
}

static Pcd__State true_state(const struct settler *s, uint32_t stack, Pcd__State state)
{
    if (state != LOCK && state != CONDITION)
        return state;
    for (size_t n = 0; stack && n < MOST_LOCATIONS_READ; n++) {
        Pcd__State clue = read_clue(s, profile_stack(s->profile, stack)->location);
        state = clue ? clue : state;
        stack = profile_stack(s->profile, stack)->parent;
    }
    return state;
}

static bool is_noise(const struct profile *profile, const struct profile_location *location)
{
    if (profile_module(profile, location->module)->kind != PCD__MODULE__KIND__KERNEL)
        return false;
    bool is_noise = !location->n_lines;
    for (size_t i = 0; !is_noise && i < COUNT_OF(kernel_noise); i++)
        is_noise =
            !fnmatch(kernel_noise[i], profile_line(profile, location->first_line)->function, 0);
    return is_noise;
}

static uint32_t ending_of(struct settler *s, uint32_t stack, Pcd__State state)
{
    struct profile *profile = s->profile;
    uint32_t ending = pair_map_get(&s->endings, stack, state);
    if (ending)
        return ending;
    struct profile_stack added = {stack, s->locations[state] - 1, 0};
    while (added.parent &&
           is_noise(profile,
                    profile_location(profile, profile_stack(profile, added.parent)->location)))
        added.parent = profile_stack(profile, added.parent)->parent;
    added.depth = profile_stack(profile, added.parent)->depth + 1;
    ending = g_array_append_val(profile->stacks, added)->len - 1;
    pair_map_put(&s->endings, stack, state, ending);
    return ending;
}

static void settle(struct settler *s, GArray *samples)
{
    for (guint i = 0; i < samples->len; i++) {
        struct profile_sample *sample = &g_array_index(samples, struct profile_sample, i);
        struct profile_detail *detail = profile_detail(s->profile, sample->detail);
        if (sample->detail < s->profile->n_settled || detail->state <= PCD__STATE__STATE_RUNNING)
            continue;
        detail->state = true_state(s, sample->stack, detail->state);
        sample->stack = ending_of(s, sample->stack, detail->state);
    }
}

/* In the mode `locks`, each of the two series keeps only its own state. */
static void move_strays(const struct profile *profile, GArray *from, GArray *to, bool keeps_locks)
{
    struct profile_sample *all = (struct profile_sample *)from->data;
    guint n_kept = 0;
    for (guint i = 0; i < from->len; i++) {
        if ((profile_detail(profile, all[i].detail)->state == LOCK) == keeps_locks)
            all[n_kept++] = all[i];
        else
            g_array_append_val(to, all[i]);
    }
    g_array_set_size(from, n_kept);
}

void wait_reasons_settle(struct profile *profile)
{
    if (profile->details->len <= MAX(profile->n_settled, 1))
        return;
    struct settler s = {profile, .clue_at = g_new0(uint8_t, profile->locations->len + 1)};
    add_locations(&s);
    for (size_t i = 0; i < profile_n_series(profile); i++)
        settle(&s, profile_series(profile, i).samples);
    if (profile_mode(profile)->kind == MODE_LOCKS && profile_n_series(profile) == 2) {
        move_strays(profile, profile->samples, profile_series(profile, 1).samples, true);
        move_strays(profile, profile_series(profile, 1).samples, profile->samples, false);
    }
    profile->n_settled = profile->details->len;
    pair_map_clear(&s.endings);
    g_free(s.clue_at);
}
