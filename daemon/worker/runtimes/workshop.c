#include "worker/runtimes/workshop.h"

#include "base/clock.h"
#include "worker/runtimes/python_slots.h"

enum {
    HURRIED_PAUSE_MS = 10,
    STIRRED_PAUSE_MS = 40,
    /* A pause is this many times shorter than the calm before it. */
    EASING = 16,
    LONGEST_PAUSE_MS = 1000,
};

struct workshop *workshop_new(struct broker_link *broker, struct drain *drain,
                              workshop_warn_fn *warn, void *context)
{
    struct live_control *control = drain_live_control(drain);
    struct workshop *workshop = g_new(struct workshop, 1);
    *workshop = (struct workshop){
        .broker = broker,
        .drain = drain,
        .glossary = glossary_new(),
        .cache = memory_cache_new(),
        .python_slots = control ? python_slots_new(&control->python) : NULL,
        .warn = warn,
        .context = context,
    };
    return workshop;
}

void workshop_free(struct workshop *workshop)
{
    if (!workshop)
        return;
    glossary_free(workshop->glossary);
    memory_cache_free(workshop->cache);
    python_slots_free(workshop->python_slots);
    g_free(workshop);
}

void workshop_warn(struct workshop *workshop, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    workshop->warn(workshop->context, message, hint);
}

void workshop_hurry(struct workshop *workshop)
{
    workshop->hurried_ns = clock_now_ns();
}

void workshop_note_change(struct workshop *workshop, enum code_change change)
{
    if (change != CODE_UNCHANGED)
        workshop->stirred_ns = memory_cache_look(workshop->cache);
    /* The samples of a look in which code was replaced lose their names, so looks are kept short.
     */
    if (change == CODE_REPLACED)
        workshop->hurried_ns = workshop->stirred_ns;
}

static uint64_t pause_after(uint64_t event_ns, uint64_t least_ms)
{
    return event_ns ? MAX(clock_since(event_ns, clock_now_ns()) / EASING, least_ms * NS_PER_MS)
                    : UINT64_MAX;
}

uint64_t workshop_pause_ns(const struct workshop *workshop)
{
    uint64_t pause_ns = MIN(pause_after(workshop->hurried_ns, HURRIED_PAUSE_MS),
                            pause_after(workshop->stirred_ns, STIRRED_PAUSE_MS));
    return pause_ns < LONGEST_PAUSE_MS * NS_PER_MS ? pause_ns : 0;
}
