#include "broker/events/generic_events.h"

#define SOFTWARE(name, id)                                                                         \
    {                                                                                              \
        name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id                                               \
    }
#define HARDWARE(name, id)                                                                         \
    {                                                                                              \
        name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id                                               \
    }

static const struct named_event {
    const char *name;
    uint32_t type;
    uint64_t config;
} named_events[] = {
    SOFTWARE("cpu-clock", CPU_CLOCK),
    SOFTWARE("task-clock", TASK_CLOCK),
    SOFTWARE("page-faults", PAGE_FAULTS),
    SOFTWARE("faults", PAGE_FAULTS),
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
    SOFTWARE("context-switches", CONTEXT_SWITCHES),
    SOFTWARE("cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
    SOFTWARE("migrations", CPU_MIGRATIONS),
    SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", EMULATION_FAULTS),
    HARDWARE("cycles", CPU_CYCLES),
    HARDWARE("cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", INSTRUCTIONS),
    HARDWARE("cache-references", CACHE_REFERENCES),
    HARDWARE("cache-misses", CACHE_MISSES),
    HARDWARE("branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", BRANCH_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES),
    HARDWARE("ref-cycles", REF_CPU_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("idle-cycles-backend", STALLED_CYCLES_BACKEND),
};

/* Both in the kernel's order. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const cache_actions[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

static char *cache_event_name(uint64_t cache, uint64_t action)
{
    return g_strconcat(caches[cache], "-", cache_actions[action / 2][action % 2], NULL);
}

bool generic_events_find(const char *name, struct event_spec *spec)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        if (g_ascii_strcasecmp(name, named_events[i].name) == 0) {
            spec->type = named_events[i].type;
            spec->config[0] = named_events[i].config;
            spec->is_hardware = spec->type == PERF_TYPE_HARDWARE;
            return true;
        }
    }
    for (uint64_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (uint64_t i = 0; i < COUNT_OF(cache_actions) * 2; i++) {
            g_autofree char *known = cache_event_name(cache, i);
            if (g_ascii_strcasecmp(name, known) == 0) {
                spec->type = PERF_TYPE_HW_CACHE;
                spec->config[0] = cache | i / 2 << 8 | i % 2 << 16;
                spec->is_hardware = true;
                return true;
            }
        }
    }
    return false;
}

void generic_events_list(GPtrArray *names)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++)
        g_ptr_array_add(names, g_strdup(named_events[i].name));
    for (uint64_t cache = 0; cache < COUNT_OF(caches); cache++)
        for (uint64_t i = 0; i < COUNT_OF(cache_actions) * 2; i++)
            g_ptr_array_add(names, cache_event_name(cache, i));
}
