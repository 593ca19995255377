#include "recorder/triggers.h"

#include "base/clock.h"
#include "ipc/match.h"

/* Over less than this, a quota's periods make a steady load seem to come and go. */
#define SHORTEST_READING_NS (800 * NS_PER_MS)

struct watched {
    Pcd__Container *container;
    Pcd__Usage sum;      /* of the readings that have yet to be judged */
    uint64_t above_ns[]; /* for how long, for each trigger */
};

struct triggers {
    const Ipc__Recorder *settings;
    trigger_fire_fn *fire;
    void *context;
    GHashTable *by_target;
    /* When each ends, by trigger and container's name, so that a crash loop cannot escape it. */
    GHashTable *cooldowns;
};

static void free_watched(void *element)
{
    message_free(((struct watched *)element)->container);
    g_free(element);
}

struct triggers *triggers_new(const Ipc__Recorder *settings, trigger_fire_fn *fire, void *context)
{
    struct triggers *triggers = g_new(struct triggers, 1);
    *triggers = (struct triggers){settings, fire, context,
                                  g_hash_table_new_full(NULL, NULL, NULL, free_watched),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return triggers;
}

void triggers_free(struct triggers *triggers)
{
    if (!triggers)
        return;
    g_hash_table_unref(triggers->by_target);
    g_hash_table_unref(triggers->cooldowns);
    g_free(triggers);
}

/* For g_free, or NULL if the reading is below its thresholds. */
static char *reason_for(const Ipc__Trigger *trigger, const Pcd__Usage *usage)
{
    double cpus = (double)usage->cgroup_cpu_ns / (double)(usage->end_ns - usage->start_ns);
    double throttled = 100.0 * (double)usage->throttled_periods / (double)MAX(usage->periods, 1);
    if (trigger->cpu_above > 0 && cpus > trigger->cpu_above)
        return g_strdup_printf("it used %.2f CPUs, which is above %g", cpus, trigger->cpu_above);
    if (trigger->throttled_above_percent > 0 && throttled > trigger->throttled_above_percent)
        return g_strdup_printf("it was throttled in %.0f%% of its periods, which is above %g%%",
                               throttled, trigger->throttled_above_percent);
    return NULL;
}

static gboolean is_over(G_GNUC_UNUSED void *key, void *end_ns, void *now_ns)
{
    return *(uint64_t *)end_ns <= *(uint64_t *)now_ns;
}

static void fire_unless_cooling(struct triggers *triggers, const Ipc__Trigger *trigger,
                                const Pcd__Container *container, const char *reason,
                                uint64_t now_ns)
{
    g_hash_table_foreach_remove(triggers->cooldowns, is_over, &now_ns);
    g_autofree char *key = g_strconcat(trigger->name, "\n", container->name, NULL);
    if (!g_hash_table_contains(triggers->cooldowns, key) &&
        triggers->fire(triggers->context, trigger, container, reason))
        g_hash_table_insert(
            triggers->cooldowns, MOVE(key),
            g_memdup2(&(uint64_t){now_ns + trigger->cooldown_ns}, sizeof(uint64_t)));
}

static void take_usage(struct triggers *triggers, const Pcd__Usage *usage, uint64_t now_ns)
{
    struct watched *watched =
        g_hash_table_lookup(triggers->by_target, GUINT_TO_POINTER(usage->target));
    if (!watched || !usage->has_cgroup)
        return;
    Pcd__Usage *sum = &watched->sum;
    sum->start_ns = sum->end_ns ? sum->start_ns : usage->start_ns;
    sum->end_ns = usage->end_ns;
    sum->cgroup_cpu_ns += usage->cgroup_cpu_ns;
    sum->periods += usage->periods;
    sum->throttled_periods += usage->throttled_periods;
    uint64_t span_ns = clock_since(sum->start_ns, sum->end_ns);
    if (span_ns < SHORTEST_READING_NS)
        return;
    for (size_t i = 0; i < triggers->settings->n_triggers; i++) {
        const Ipc__Trigger *trigger = triggers->settings->triggers[i];
        g_autofree char *reason = reason_for(trigger, sum);
        watched->above_ns[i] = reason ? watched->above_ns[i] + span_ns : 0;
        if (reason && watched->above_ns[i] >= trigger->for_ns &&
            (!trigger->scope || match_scope(trigger->scope, watched->container)))
            fire_unless_cooling(triggers, trigger, watched->container, reason, now_ns);
    }
    *sum = (Pcd__Usage){0};
}

static void take_target(struct triggers *triggers, const Pcd__Target *target)
{
    if (!target->container ||
        g_hash_table_contains(triggers->by_target, GUINT_TO_POINTER(target->id)))
        return;
    struct watched *watched =
        g_malloc0(sizeof *watched + triggers->settings->n_triggers * sizeof(uint64_t));
    watched->container = message_copy(&target->container->base);
    g_hash_table_insert(triggers->by_target, GUINT_TO_POINTER(target->id), watched);
}

void triggers_hear(struct triggers *triggers, const Pcd__Frame *frame, uint64_t now_ns)
{
    if (frame->body_case == PCD__FRAME__BODY_TARGET)
        take_target(triggers, frame->target);
    else if (frame->body_case == PCD__FRAME__BODY_USAGE)
        take_usage(triggers, frame->usage, now_ns);
    else if (frame->body_case == PCD__FRAME__BODY_TARGET_END)
        g_hash_table_remove(triggers->by_target, GUINT_TO_POINTER(frame->target_end->target));
}

void triggers_forget_targets(struct triggers *triggers)
{
    g_hash_table_remove_all(triggers->by_target);
}

unsigned triggers_n_targets(const struct triggers *triggers)
{
    return g_hash_table_size(triggers->by_target);
}
