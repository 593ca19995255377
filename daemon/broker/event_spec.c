#include "broker/event_spec.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"

#define MODIFIERS "ukhpPDGHI"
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

static bool parse_named(const char *name, struct event_spec *spec)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        if (g_ascii_strcasecmp(name, named_events[i].name) == 0) {
            spec->type = named_events[i].type;
            spec->config = named_events[i].config;
            return true;
        }
    }
    return false;
}

static bool parse_cache(const char *name, struct event_spec *spec)
{
    for (uint64_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (uint64_t i = 0; i < COUNT_OF(cache_actions) * 2; i++) {
            g_autofree char *known =
                g_strconcat(caches[cache], "-", cache_actions[i / 2][i % 2], NULL);
            if (g_ascii_strcasecmp(name, known) == 0) {
                spec->type = PERF_TYPE_HW_CACHE;
                spec->config = cache | i / 2 << 8 | i % 2 << 16;
                return true;
            }
        }
    }
    return false;
}

static bool parse_raw(const char *name, struct event_spec *spec)
{
    spec->type = PERF_TYPE_RAW;
    return name[0] == 'r' &&
           g_ascii_string_to_unsigned(name + 1, 16, 0, UINT64_MAX, &spec->config, NULL);
}

static bool is_word(const char *text)
{
    return *text && !text[strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-")];
}

static bool parse_tracepoint(const char *system, const char *name, struct event_spec *spec,
                             struct error *err)
{
    static const char *const mounts[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        g_autofree char *path = g_strdup_printf("%s/events/%s/%s/id", mounts[i], system, name);
        g_autofree char *id = io_read_text_at(AT_FDCWD, path);
        if (id) {
            spec->type = PERF_TYPE_TRACEPOINT;
            spec->config = strtoull(id, NULL, 10);
            return true;
        }
    }
    return error_set(err, ERROR_USAGE, 0,
                     "/sys/kernel/tracing/available_events lists them, where tracefs is mounted",
                     "unknown tracepoint \"%s:%s\"", system, name);
}

static bool parse_modifiers(const char *letters, struct event_spec *spec, struct error *err)
{
    for (const char *letter = letters; *letter; letter++)
        spec->precision += *letter == 'p';
    if (!*letters || letters[strspn(letters, MODIFIERS)] || spec->precision > 3)
        return error_set(
            err, ERROR_USAGE, 0,
            "the modifiers are u, k, h, G, H, I, D, P and up to three p, as in cycles:upp",
            "unknown event modifier \":%s\"", letters);
    if (strpbrk(letters, "ukh")) {
        spec->exclude_user = !strchr(letters, 'u');
        spec->exclude_kernel = !strchr(letters, 'k');
        spec->exclude_hypervisor = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "GH")) {
        spec->exclude_guest = !strchr(letters, 'G');
        spec->exclude_host = !strchr(letters, 'H');
    } else {
        spec->exclude_guest = strpbrk(letters, "pP"); /* precise sampling cannot see guests */
    }
    spec->exclude_idle = strchr(letters, 'I');
    spec->pinned = strchr(letters, 'D');
    spec->most_precise = strchr(letters, 'P');
    return true;
}

static bool unknown_event(const char *text, const char *name, struct error *err)
{
    if (strpbrk(text, ",{"))
        return error_set(err, ERROR_USAGE, 0, "record each in a profile of its own",
                         "a profile samples one event, and \"%s\" is several", text);
    struct text_guess guess = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(named_events); i++)
        text_guess_consider(&guess, named_events[i].name);
    error_set(err, ERROR_USAGE, 0,
              "try cpu-clock, cycles, instructions, page-faults or cs; `man pcctl` lists more",
              "unknown event \"%s\"", text);
    return guess.best && error_hint(err, "did you mean \"%s\"?", guess.best);
}

static bool parse_plain(const char *name, struct event_spec *spec)
{
    return parse_named(name, spec) || parse_cache(name, spec) || parse_raw(name, spec);
}

bool event_spec_names_a_tracepoint(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    return g_strv_length(parts) >= 2 && is_word(parts[0]) && is_word(parts[1]) &&
           parts[1][strspn(parts[1], MODIFIERS)] && !parse_plain(parts[0], &(struct event_spec){0});
}

bool event_spec_parse(const char *text, struct event_spec *spec, struct error *err)
{
    *spec = (struct event_spec){0};
    bool is_tracepoint = event_spec_names_a_tracepoint(text);
    g_auto(GStrv) parts = g_strsplit(text, ":", is_tracepoint ? 3 : 2);
    if (!parts[0])
        return unknown_event(text, "", err);
    if (!(is_tracepoint ? parse_tracepoint(parts[0], parts[1], spec, err)
                        : parse_plain(parts[0], spec) || unknown_event(text, parts[0], err)))
        return false;
    const char *modifiers = parts[is_tracepoint ? 2 : 1];
    return !modifiers || parse_modifiers(modifiers, spec, err);
}

bool event_spec_is_clock(const struct event_spec *spec)
{
    return spec->type == PERF_TYPE_SOFTWARE &&
           (spec->config == PERF_COUNT_SW_CPU_CLOCK || spec->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_spec_follows_cpu(const struct event_spec *spec)
{
    return event_spec_is_clock(spec) ||
           (spec->type == PERF_TYPE_HARDWARE && (spec->config == PERF_COUNT_HW_CPU_CYCLES ||
                                                 spec->config == PERF_COUNT_HW_REF_CPU_CYCLES));
}
