#include "broker/events/event_spec.h"

#include <string.h>

#include "broker/events/generic_events.h"
#include "broker/events/nearest.h"
#include "broker/events/pmu.h"
#include "broker/events/tracepoint.h"
#include "broker/events/vendor_events.h"
#include "broker/perf.h"

#define MODIFIERS "ukhpPDGHI"

static bool is_word(const char *text)
{
    return *text && !text[strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-")];
}

static bool parse_raw(const char *name, struct event_spec *spec)
{
    const char *digits = g_str_has_prefix(name, "r0x") ? name + 3 : name + (*name != '\0');
    if (*name != 'r' || !g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX, spec->config, NULL))
        return false;
    spec->type = PERF_TYPE_RAW;
    return spec->is_hardware = true;
}

/* Where the event's name ends. What follows is its modifiers, perhaps after a colon. */
static size_t name_length(const char *text)
{
    const char *slash = strrchr(text, '/');
    if (slash)
        return (size_t)(slash + 1 - text);
    g_autofree char *first = g_strndup(text, strcspn(text, ":"));
    if (generic_events_find(first, &(struct event_spec){0}) ||
        parse_raw(first, &(struct event_spec){0}))
        return strlen(first);
    const char *colon = strrchr(text, ':');
    return colon && !colon[1 + strspn(colon + 1, MODIFIERS)] ? (size_t)(colon - text)
                                                             : strlen(text);
}

char *event_spec_modified(const char *text, const char *modifiers)
{
    bool needs_colon = *modifiers && !text[name_length(text)] && !strchr(text, '/');
    return g_strconcat(text, needs_colon ? ":" : "", modifiers, NULL);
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
    spec->names_a_level = strpbrk(letters, "ukh");
    if (spec->names_a_level) {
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

/* With `devices` of -1, it suggests only generic names. */
static bool unknown_event(const char *text, const char *name, int devices, struct error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    generic_events_list(names);
    if (devices >= 0) {
        pmu_list_events(devices, names);
        vendor_events_list(names);
    }
    error_set(
        err, ERROR_USAGE, 0,
        devices >= 0 && strchr(name, '.') && !vendor_events_are_known()
            ? "this pcd has no libpfm4 for the names in a processor's manual: install it, or "
              "write the code, as in cpu/event=0x3c,umask=0/"
            : "try cpu-clock, cycles, instructions, page-faults or cs; `man pcctl` lists more",
        "unknown event \"%s\"", text);
    return nearest_suggest(name, names, err);
}

static bool parse_vendor(const char *name, struct event_spec *spec)
{
    struct vendor_event event;
    if (!vendor_events_find(name, &event))
        return false;
    spec->type = event.type;
    memcpy(spec->config, event.config, sizeof spec->config);
    spec->is_hardware = event.type != PERF_TYPE_SOFTWARE && event.type != PERF_TYPE_TRACEPOINT;
    return true;
}

static bool parse_specific(const char *text, const char *name, struct event_spec *spec,
                           struct error *err)
{
    OWNED_FD devices = pmu_open_devices();
    g_auto(GStrv) slashed = g_strsplit(name, "/", -1);
    if (g_strv_length(slashed) == 3 && is_word(slashed[0]))
        return pmu_parse(devices, slashed[0], slashed[1], spec, err);
    if (g_strv_length(slashed) != 1)
        return unknown_event(text, name, -1, err);
    if (parse_raw(name, spec) || pmu_find_event(devices, name, spec))
        return true;

    /* libpfm4 spells an event and its mask like a tracepoint, but in capitals. */
    g_auto(GStrv) parts = g_strsplit(name, ":", -1);
    bool may_be_tracepoint = g_strv_length(parts) == 2 && is_word(parts[0]) && is_word(parts[1]) &&
                             !g_ascii_isupper(*name);
    if (may_be_tracepoint)
        return tracepoint_find(parts[0], parts[1], spec, err);
    return parse_vendor(name, spec) || unknown_event(text, name, devices, err);
}

static bool not_at_this_level(const char *text, struct error *err)
{
    return error_set(err, ERROR_DENIED, 0,
                     "tracepoints, raw and pinned events need level = trace in pcd's config",
                     "this caller may not use the event \"%s\"", text);
}

bool event_spec_parse(const char *text, bool may_trace, struct event_spec *spec, struct error *err)
{
    *spec = (struct event_spec){0};
    g_autofree char *name = g_strndup(text, name_length(text));
    const char *modifiers = text + strlen(name);
    if (!generic_events_find(name, spec)) {
        bool is_a_slip = !strpbrk(name, ":/._") && !parse_raw(name, &(struct event_spec){0});
        if (!may_trace)
            return is_a_slip ? unknown_event(text, name, -1, err) : not_at_this_level(text, err);
        if (!parse_specific(text, name, spec, err))
            return false;
    }
    if (*modifiers && !parse_modifiers(modifiers + (*modifiers == ':'), spec, err))
        return false;
    return may_trace || !spec->pinned || not_at_this_level(text, err);
}

struct perf_event_attr event_spec_attr(const struct event_spec *spec)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.type = spec->type;
    attr.config = spec->config[0];
    attr.config1 = spec->config[1];
    attr.config2 = spec->config[2];
    attr.exclude_user = spec->exclude_user;
    attr.exclude_kernel = spec->exclude_kernel;
    attr.exclude_hv = spec->exclude_hypervisor;
    attr.exclude_host = spec->exclude_host;
    attr.exclude_guest = spec->exclude_guest;
    attr.exclude_idle = spec->exclude_idle;
    attr.pinned = spec->pinned;
    attr.precise_ip = spec->most_precise ? 3 : spec->precision & 3;
    return attr;
}

bool event_spec_is_clock(const struct event_spec *spec)
{
    return spec->type == PERF_TYPE_SOFTWARE && (spec->config[0] == PERF_COUNT_SW_CPU_CLOCK ||
                                                spec->config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_spec_follows_cpu(const struct event_spec *spec)
{
    return event_spec_is_clock(spec) ||
           (spec->type == PERF_TYPE_HARDWARE && (spec->config[0] == PERF_COUNT_HW_CPU_CYCLES ||
                                                 spec->config[0] == PERF_COUNT_HW_REF_CPU_CYCLES));
}

bool event_spec_is_generic_hardware(const struct event_spec *spec)
{
    return (spec->type == PERF_TYPE_HARDWARE || spec->type == PERF_TYPE_HW_CACHE) &&
           !(spec->config[0] >> PERF_PMU_TYPE_SHIFT);
}
