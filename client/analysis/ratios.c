#include "analysis/ratios.h"

#include <math.h>
#include <string.h>

static const struct ratio_kind kinds[] = {
    {"ipc", "IPC", "instructions per cycle", "instructions", "cycles", 1, false},
    {"branch_miss_rate", "branch miss", "of branches", "branch-misses", "branches", 1, true},
    {"cache_miss_rate", "cache miss", "of cache references", "cache-misses", "cache-references", 1,
     true},
    {"l1d_miss_rate", "L1d miss", "of L1 data loads", "L1-dcache-load-misses", "L1-dcache-loads", 1,
     true},
    {"l1i_miss_rate", "L1i miss", "of L1 instruction loads", "L1-icache-load-misses",
     "L1-icache-loads", 1, true},
    {"llc_miss_rate", "LLC miss", "of last-level loads", "LLC-load-misses", "LLC-loads", 1, true},
    {"dtlb_miss_rate", "dTLB miss", "of data TLB loads", "dTLB-load-misses", "dTLB-loads", 1, true},
    {"itlb_miss_rate", "iTLB miss", "of instruction TLB loads", "iTLB-load-misses", "iTLB-loads", 1,
     true},
    {"frontend_stall_rate", "front stall", "of cycles", "stalled-cycles-frontend", "cycles", 1,
     true},
    {"backend_stall_rate", "back stall", "of cycles", "stalled-cycles-backend", "cycles", 1, true},
    {"branch_mpki", "branch MPKI", "per 1,000 instructions", "branch-misses", "instructions", 1000,
     false},
    {"cache_mpki", "cache MPKI", "per 1,000 instructions", "cache-misses", "instructions", 1000,
     false},
};

static const char *const aliases[][2] = {
    {"cpu-cycles", "cycles"},
    {"branch-instructions", "branches"},
    {"idle-cycles-frontend", "stalled-cycles-frontend"},
    {"idle-cycles-backend", "stalled-cycles-backend"},
};

bool ratios_event_is(const char *event, const char *name)
{
    g_autofree char *bare = g_strndup(event, strcspn(event, ":"));
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (g_ascii_strcasecmp(bare, aliases[i][0]) == 0)
            return g_str_equal(aliases[i][1], name);
    return g_ascii_strcasecmp(bare, name) == 0;
}

static unsigned levels_of(const char *event)
{
    const char *modifiers = event + strcspn(event, ":");
    unsigned levels = 0;
    for (unsigned i = 0; i < strlen("ukh"); i++)
        levels |= strchr(modifiers, "ukh"[i]) ? 1U << i : 0;
    return levels;
}

static bool find_pair(const char *const *events, size_t n_events, struct ratio *ratio)
{
    for (ratio->part = 0; ratio->part < n_events; ratio->part++) {
        if (!ratios_event_is(events[ratio->part], ratio->kind->part))
            continue;
        for (ratio->whole = 0; ratio->whole < n_events; ratio->whole++)
            if (ratios_event_is(events[ratio->whole], ratio->kind->whole) &&
                levels_of(events[ratio->part]) == levels_of(events[ratio->whole]))
                return true;
    }
    return false;
}

GArray *ratios_find(const char *const *events, size_t n_events)
{
    GArray *ratios = g_array_new(false, false, sizeof(struct ratio));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct ratio ratio = {.kind = &kinds[i]};
        if (find_pair(events, n_events, &ratio))
            g_array_append_val(ratios, ratio);
    }
    return ratios;
}

double ratio_of(const struct ratio_kind *kind, double part, double whole)
{
    return whole > 0 ? kind->factor * part / whole : NAN;
}

char *ratio_text(const struct ratio_kind *kind, double value)
{
    return isnan(value)     ? g_strdup("")
           : kind->is_share ? g_strdup_printf("%.1f%%", 100 * value)
                            : g_strdup_printf("%.2f", value);
}
