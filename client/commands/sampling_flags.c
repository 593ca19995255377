#include "commands/sampling_flags.h"

#include <stdio.h>
#include <string.h>

#include "base/quantity.h"
#include "stream/mode.h"

#define MODE_NAMES "cpu, wall, offcpu, locks, memory, alloc or latency"

bool sampling_flags_set_duration(void *request, G_GNUC_UNUSED const struct flag *flag,
                                 const char *value, struct error *err)
{
    return options_duration(value, &((Pcd__RecordRequest *)request)->duration_ns, err);
}

static bool set_frequency(void *request, const struct flag *flag, const char *value,
                          struct error *err)
{
    uint64_t hz = 0;
    bool ok = options_number(flag, value, 1, INT32_MAX, &hz, err);
    ((Pcd__RecordRequest *)request)->frequency_hz = (uint32_t)hz;
    return ok;
}

static bool set_period(void *request, const struct flag *flag, const char *value, struct error *err)
{
    return options_number(flag, value, 1, INT64_MAX, &((Pcd__RecordRequest *)request)->period, err);
}

static bool set_stack_size(void *request, const struct flag *flag, const char *value,
                           struct error *err)
{
    uint64_t bytes = 0;
    if (!quantity_bytes(value, &bytes) || bytes < WIRE_MIN_STACK_BYTES ||
        bytes > WIRE_MAX_STACK_BYTES)
        return error_set(err, ERROR_USAGE, 0,
                         "give from 64 bytes to 1M, or with --capture copy to 65528",
                         "\"%s\" is no value for --%s", value, flag->name);
    ((Pcd__RecordRequest *)request)->stack_bytes = (uint32_t)bytes;
    return true;
}

static bool set_event(void *request, G_GNUC_UNUSED const struct flag *flag, const char *value,
                      struct error *err)
{
    return options_add_events(&((Pcd__RecordRequest *)request)->event, value, err);
}

static bool set_mode(void *request, G_GNUC_UNUSED const struct flag *flag, const char *value,
                     struct error *err)
{
    const struct mode *mode = *value ? mode_by_name(value) : NULL;
    if (!mode || mode->kind == MODE_STACKS)
        return error_set(err, ERROR_USAGE, 0, mode ? "use `pcctl stacks`" : "use " MODE_NAMES,
                         "there is no mode \"%s\"", value);
    /* A daemon from before there were modes refuses a request that names one. */
    ((Pcd__RecordRequest *)request)->mode = (char *)(mode->kind == MODE_CPU ? "" : value);
    return true;
}

static bool set_function(void *request, G_GNUC_UNUSED const struct flag *flag, const char *value,
                         struct error *err)
{
    ((Pcd__RecordRequest *)request)->function = (char *)value;
    return g_utf8_validate(value, -1, NULL) ||
           error_set(err, ERROR_USAGE, 0, NULL, "the function's name is not UTF-8");
}

static bool set_capture(void *request, G_GNUC_UNUSED const struct flag *flag, const char *value,
                        struct error *err)
{
    bool is_auto = strcmp(value, "auto") == 0;
    ((Pcd__RecordRequest *)request)->capture = (char *)(is_auto ? "" : value);
    return is_auto || strcmp(value, "bpf") == 0 || strcmp(value, "copy") == 0 ||
           error_set(err, ERROR_USAGE, 0, "use auto, bpf or copy",
                     "this pcctl has no back end \"%s\"", value);
}

const struct flag duration_flags[] = {
    {"duration", 'd', "T", "30s, 2m; 0 is until Ctrl-C (default: 10s, or a command's life)",
     sampling_flags_set_duration, 0},
    {0},
};

const struct flag sampling_flags[] = {
    {"frequency", 'F', "HZ", "samples per second of CPU time (default: 999)", set_frequency, 0},
    {"event", 'e', "LIST", "in perf's spelling; repeatable (default: cycles, else cpu-clock)",
     set_event, 0},
    {"period", 0, "N", "sample every Nth event, instead of at a frequency", set_period, 0},
    {"stack-size", 0, "BYTES", "the most to copy of a stack (default: 1M with bpf, 32K with copy)",
     set_stack_size, 0},
    {"mode", 0, "M", MODE_NAMES " (default: cpu)", set_mode, 0},
    {"function", 0, "[MODULE:]NAME", "the native function that --mode latency times", set_function,
     0},
    {"capture", 0, "B", "bpf, copy, or auto: bpf wherever it loads (default: auto)", set_capture,
     0},
    {0},
};

void sampling_flags_announce(const Pcd__RecordRequest *request)
{
    if (mode_by_name(request->mode)->uses_probes)
        fputs(
            "This mode writes breakpoints into the target's processes, until the recording ends\n",
            stderr);
}
